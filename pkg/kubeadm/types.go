package kubeadm

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These types are the union of kubeadm's v1beta3 and v1beta4, whose own
// package cannot be imported without replace lines. The tag "only" marks a
// field that one of the two lacks. Arguments have v1beta4's form.

type clusterConfiguration struct {
	KubernetesVersion    string          `json:"kubernetesVersion,omitempty"`
	ClusterName          string          `json:"clusterName,omitempty"`
	ControlPlaneEndpoint string          `json:"controlPlaneEndpoint,omitempty"`
	APIServer            apiServer       `json:"apiServer"`
	ControllerManager    component       `json:"controllerManager"`
	Scheduler            component       `json:"scheduler"`
	Networking           networking      `json:"networking"`
	Etcd                 etcd            `json:"etcd,omitzero"`
	DNS                  dns             `json:"dns,omitzero"`
	CertificatesDir      string          `json:"certificatesDir,omitempty"`
	ImageRepository      string          `json:"imageRepository,omitempty"`
	FeatureGates         map[string]bool `json:"featureGates,omitempty"`

	Proxy               proxy           `json:"proxy,omitzero" only:"v1beta4"`
	EncryptionAlgorithm string          `json:"encryptionAlgorithm,omitempty" only:"v1beta4"`
	Validity            metav1.Duration `json:"certificateValidityPeriod,omitzero" only:"v1beta4"`
	CAValidity          metav1.Duration `json:"caCertificateValidityPeriod,omitzero" only:"v1beta4"`
}

type component struct {
	ExtraArgs    args            `json:"extraArgs"`
	ExtraVolumes []volume        `json:"extraVolumes,omitempty"`
	ExtraEnvs    []corev1.EnvVar `json:"extraEnvs,omitempty" only:"v1beta4"`
}

type apiServer struct {
	component
	CertSANs []string        `json:"certSANs,omitempty"`
	Timeout  metav1.Duration `json:"timeoutForControlPlane,omitzero" only:"v1beta3"`
}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
	PathType  string `json:"pathType"`
}

type networking struct {
	PodSubnet     string `json:"podSubnet"`
	ServiceSubnet string `json:"serviceSubnet"`
	DNSDomain     string `json:"dnsDomain,omitempty"`
}

type image struct {
	ImageRepository string `json:"imageRepository"`
	ImageTag        string `json:"imageTag"`
}

type etcd struct {
	Local    *localEtcd    `json:"local"`
	External *externalEtcd `json:"external"`
}

type localEtcd struct {
	image
	DataDir        string          `json:"dataDir"`
	ExtraArgs      args            `json:"extraArgs"`
	ExtraEnvs      []corev1.EnvVar `json:"extraEnvs" only:"v1beta4"`
	ServerCertSANs []string        `json:"serverCertSANs"`
	PeerCertSANs   []string        `json:"peerCertSANs"`
}

type externalEtcd struct {
	Endpoints     []string `json:"endpoints"`
	HTTPEndpoints []string `json:"httpEndpoints" only:"v1beta4"`
	CAFile        string   `json:"caFile"`
	CertFile      string   `json:"certFile"`
	KeyFile       string   `json:"keyFile"`
}

type dns struct {
	image
	Disabled bool `json:"disabled" only:"v1beta4"`
}

type proxy struct {
	Disabled bool `json:"disabled"`
}

// nodeConfiguration is what InitConfiguration and JoinConfiguration share.
type nodeConfiguration struct {
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	SkipPhases       []string         `json:"skipPhases,omitempty"`
	Patches          patchFiles       `json:"patches,omitzero"`
	DryRun           bool             `json:"dryRun,omitempty" only:"v1beta4"`
	Timeouts         timeouts         `json:"timeouts,omitzero" only:"v1beta4"`
}

type initConfiguration struct {
	nodeConfiguration
	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	CertificateKey   string           `json:"certificateKey,omitempty"`
}

type joinConfiguration struct {
	nodeConfiguration
	Discovery    discovery         `json:"discovery"`
	ControlPlane *joinControlPlane `json:"controlPlane,omitempty"`
	CACertPath   string            `json:"caCertPath,omitempty"`
}

type nodeRegistration struct {
	Name                  string         `json:"name,omitempty"`
	CRISocket             string         `json:"criSocket"`
	KubeletExtraArgs      args           `json:"kubeletExtraArgs"`
	Taints                []corev1.Taint `json:"taints,omitempty"`
	IgnorePreflightErrors []string       `json:"ignorePreflightErrors,omitempty"`
	ImagePullPolicy       string         `json:"imagePullPolicy,omitempty"`
	ImagePullSerial       *bool          `json:"imagePullSerial,omitempty" only:"v1beta4"`
}

type patchFiles struct {
	Directory string `json:"directory"`
}

type timeouts struct {
	ControlPlane     metav1.Duration `json:"controlPlaneComponentHealthCheck"`
	Kubelet          metav1.Duration `json:"kubeletHealthCheck"`
	KubernetesCall   metav1.Duration `json:"kubernetesAPICall"`
	EtcdCall         metav1.Duration `json:"etcdAPICall"`
	TLSBootstrap     metav1.Duration `json:"tlsBootstrap"`
	Discovery        metav1.Duration `json:"discovery"`
	UpgradeManifests metav1.Duration `json:"upgradeManifests"`
}

type bootstrapToken struct {
	Token       string          `json:"token,omitempty"`
	TTL         metav1.Duration `json:"ttl,omitzero"`
	Expires     *metav1.Time    `json:"expires,omitempty"`
	Description string          `json:"description,omitempty"`
	Usages      []string        `json:"usages,omitempty"`
	Groups      []string        `json:"groups,omitempty"`
}

type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int32  `json:"bindPort"`
}

type joinControlPlane struct {
	LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
	CertificateKey   string      `json:"certificateKey,omitempty"`
}

type discovery struct {
	BootstrapToken    tokenDiscovery  `json:"bootstrapToken"`
	File              fileDiscovery   `json:"file,omitzero"`
	TLSBootstrapToken string          `json:"tlsBootstrapToken,omitempty"`
	Timeout           metav1.Duration `json:"timeout,omitzero" only:"v1beta3"`
}

type tokenDiscovery struct {
	APIServerEndpoint        string   `json:"apiServerEndpoint"`
	Token                    string   `json:"token"`
	CACertHashes             []string `json:"caCertHashes"`
	UnsafeSkipCAVerification bool     `json:"unsafeSkipCAVerification"`
}

type fileDiscovery struct {
	KubeConfigPath string `json:"kubeConfigPath"`
}
