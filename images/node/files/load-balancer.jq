# Decides about a ServiceList. $pool has the addresses that kjoin may give, separated by spaces.
# $ipvs says whether kube-proxy runs in that mode.
# It prints lines of three kinds:
#
#   patch NAMESPACE NAME JSON   a change to a Service's status
#   serve PORT ADDRESS...       addresses for which a node answers if it is healthy on that port
#   admit ADDRESS PROTOCOL PORT [SOURCE]   traffic that such an address takes
#
# A condition lists the addresses that kjoin set. A Service that has any other is not kjoin's.

def marker: "kjoin.io/LoadBalancerAddress";
def mark: first(.status.conditions[]? | select(.type == marker)) // null;
def family: if contains(":") then "IPv6" else "IPv4" end;
def current: [.status.loadBalancer.ingress[]? | .ip // .hostname];
def given: mark | if .status == "True" then .message | split(" ") else [] end;
def wants: .spec.type == "LoadBalancer" and .spec.loadBalancerClass == null;
def foreign: current != [] and current != given;
# Another controller removes an address that it does not know. kjoin does not race it.
def cleared: current == [] and given != [] and now - (mark.lastTransitionTime | fromdate) < 30;
def version: .metadata.resourceVersion // "0" | tonumber;
def others: [.status.conditions[]? | select(.type != marker)];

def patch($status):
  "patch \(.metadata.namespace) \(.metadata.name) \({metadata: {resourceVersion: .metadata.resourceVersion}, status: $status} | tojson)";

def condition($status; $reason; $message):
  others + [{type: marker, status: $status, reason: $reason, message: $message, lastTransitionTime: (now | todate)}];

# sources returns the ranges that may reach an address, with "" for any. A node that holds
# an address calls it from that address, and kube-proxy then applies the ranges to the node's own.
def sources($address):
  ((.spec.loadBalancerSourceRanges // []) | map(gsub("\\s"; ""))) as $field
  | (.metadata.annotations["service.beta.kubernetes.io/load-balancer-source-ranges"] // "" | gsub("\\s"; "")) as $older
  | (if $field == [] then $older | split(",") else $field end) as $ranges
  | if $ranges == [] or any($ranges[]; . == "0.0.0.0/0") then ""
    else
      ($ranges[] | select(test("^[0-9a-fA-F:.]+/[0-9]+$") and family == ($address | family))),
      ($address | select(any($field[]; family == ($address | family))))
    end;

def admit($address):
  sources($address) as $source | .spec.ports[]? | "admit \($address) \(.protocol | ascii_downcase) \(.port) \($source)";

# conflict says why a Service cannot have an address, or returns null. IPVS serves every NodePort on the address
# that a node holds. Of a port and a NodePort with one number, kube-proxy keeps a random one at each sync.
def conflict($all):
  first(
    select($ipvs) | .spec.ports[]? as $port | $all[]
    | select(any(.spec.ports[]?; .nodePort == $port.port and .protocol == $port.protocol and . != $port))
    | "port \($port.port) is a NodePort of \(.metadata.namespace)/\(.metadata.name), and IPVS cannot tell them apart; change one of them"
  ) // null;

# choose returns an address of each of the Service's families, or fewer if there is none to give.
def choose($free):
  . as $service | [
    .spec.ipFamilies[] as $family
    | ($service.spec.loadBalancerIP // "" | select(. != "" and family == $family) | [.]) // ($service | current) + $free
    | first(.[] | select(family == $family and IN($free[])))
  ];

($pool | split(" ")) as $pool
# MetalLB would replace each address a moment later, after a script may have read it.
| any(.items[].metadata; .name == "metallb-webhook-service" or .namespace == "metallb-system") as $metallb
| (.items | sort_by(.metadata.creationTimestamp, version)) as $all
| [$all[] | select(wants and (foreign or cleared | not) and (current != [] or ($metallb | not)))] as $ours
| ($all[] | select(mark != null and (wants and (foreign | not) | not)) | patch({conditions: others})),
  # Those with an address come first, and keep it. Of two with the same, the older does.
  # The rest follow in the order of their writes, so control planes that have read
  # the list at different moments still give a Service the same address.
  foreach ($ours | map(select(current != [])) + (map(select(current == [])) | sort_by(version)))[] as $service (
    {free: ($pool - [$all[] | select(foreign) | current[]])};
    (.free - (if $service | current == [] then [] else [$ours[] | current[]] - ($service | current) end)) as $free
    | ($service | choose($free) | if length == ($service.spec.ipFamilies | length) and ($service | conflict($all) | not) then . else [] end) as $chosen
    | {free: (.free - $chosen), chosen: $chosen};
    .chosen as $chosen | $service
    | if $chosen == [] then
        (conflict($all)
          // if (.spec.loadBalancerIP // "") == "" then "kjoin has no free address left" else "spec.loadBalancerIP is not a free address of kjoin's" end) as $why
        | select(mark.message != $why)
        | patch({loadBalancer: {ingress: null}, conditions: condition("False"; "NoAddress"; $why)})
      elif $chosen != current then
        patch({loadBalancer: {ingress: [{ip: $chosen[]}]}, conditions: condition("True"; "Assigned"; $chosen | join(" "))})
      else
        "serve \(.spec.healthCheckNodePort // 10256) \($chosen | join(" "))", admit($chosen[])
      end
  ),
  # A line of its own keeps the caller looking, since waiting ends without an event.
  ($all[] | select(wants and cleared) | "wait")
