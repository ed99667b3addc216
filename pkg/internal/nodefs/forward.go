package nodefs

// The files in a published port's container.
const (
	ForwardPort  = programs + "/forward-port"
	ProbePort    = programs + "/probe-port"
	ForwardNodes = "/etc/kjoin/nodes"
)

// The variables that ForwardPort reads, beside EnvDNSAddress.
const (
	EnvProtocol   = "KJOIN_PROTOCOL"
	EnvPort       = "KJOIN_PORT"
	EnvTargetPort = "KJOIN_TARGET_PORT"
	// EnvService is a Service's name in cluster DNS. Without it, the port leads to the nodes.
	EnvService        = "KJOIN_SERVICE"
	EnvServiceAddress = "KJOIN_SERVICE_ADDRESS"
	EnvServiceRange   = "KJOIN_SERVICE_RANGE"
)
