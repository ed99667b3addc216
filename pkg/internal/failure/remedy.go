package failure

// Remedy says which command or option carries out a piece of advice. The library's
// own words name neither, so that each front end can name its own.
type Remedy struct {
	// Action is empty when there is no such command or option.
	Action string
	// Cluster and Nodes are what it applies to. Nodes is separated by spaces.
	Cluster, Nodes string
}

// The actions of a Remedy. cmd/kjoin words each of them.
const (
	DeleteCluster    = "delete-cluster"
	StartCluster     = "start-cluster"
	DeleteNode       = "delete-node"
	ForceDeleteNode  = "force-delete-node"
	StartNode        = "start-node"
	ExportKubeconfig = "export-kubeconfig"
	BuildNodeImage   = "build-node-image"
	BuildFromFolder  = "build-from-folder"
	Force            = "force"
	ChooseSubnet     = "choose-subnet"
	ChooseNodes      = "choose-nodes"
	ChooseKubeconfig = "choose-kubeconfig"
	PublishAPI       = "publish-api"
	CreateCheckpoint = "create-checkpoint"
	ApplyCluster     = "apply-cluster"
	ExportLogs       = "export-logs"
	Status           = "status"
)

// WithRemedy is WithFix for advice that a command or an option carries out.
func WithRemedy(err error, fix string, remedy Remedy) error {
	described := Describe(err)
	described.Fix, described.Remedy = fix, remedy
	return described
}
