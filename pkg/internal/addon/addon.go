// Package addon holds the add-ons that a config can name. Each is one folder here, which has:
//
//   - addon.yaml, with the fields of [Addon];
//   - objects.yaml, its manifests, in which IMAGE stands for the image's name;
//   - program/, if Go compiles its program: a module whose files end in .in.
//
// An add-on's pods run on the control planes, since only those get its image.
package addon

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed */*
var folders embed.FS

// Addon is the content of an addon.yaml.
type Addon struct {
	// Name is the folder's.
	Name string `json:"-"`
	// Image is upstream's, by digest.
	Image string `json:"image"`
	// Program is the file that an image from packages has, at the path that it has in Image.
	Program string `json:"program"`
	// Conda is the conda-forge package that has the program. Without one, Go compiles program/.
	Conda string `json:"conda"`
	// Since is the oldest minor version of Kubernetes that takes its objects.
	Since uint `json:"since"`
	// Upstream names further manifests, which kjoin downloads.
	Upstream *Upstream `json:"upstream"`
	// Publish is the Service that gets a port on the host's loopback.
	Publish *Service `json:"publish"`
	// ServesMetrics gives the kubelets certificates that can be verified, and makes a create wait for the metrics API.
	ServesMetrics bool `json:"servesMetrics"`
	// IngressClass and GatewayClass are those that it implements. A create waits until it has taken their routes.
	IngressClass string `json:"ingressClass"`
	GatewayClass string `json:"gatewayClass"`
}

// Upstream is some files of another project.
type Upstream struct {
	// URL is the folder that has them. Module is a Go module, PATH@VERSION, that has them in Folder.
	URL    string `json:"url"`
	Module string `json:"module"`
	Folder string `json:"folder"`
	// Files has the SHA-256 of each, by its name.
	Files map[string]string `json:"files"`
}

// Service is one port of a Service.
type Service struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Port      int    `json:"port"`
}

// Names returns those of all add-ons, sorted.
func Names() (names []string) {
	entries, _ := folders.ReadDir(".") // the folder is in the binary
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Named returns some add-ons. It skips a name that only a later release knows.
func Named(names ...string) (addons []Addon) {
	for _, name := range names {
		data, err := folders.ReadFile(path.Join(name, "addon.yaml"))
		if err != nil {
			continue
		}
		addon := Addon{Name: name}
		if err := yaml.UnmarshalStrict(data, &addon); err != nil {
			panic(err) // a test reads each one
		}
		addons = append(addons, addon)
	}
	return addons
}

// VerifiesKubelets reports whether one of some add-ons needs the kubelets' certificates to be signed by the cluster's CA.
func VerifiesKubelets(names []string) bool {
	return slices.ContainsFunc(Named(names...), func(a Addon) bool { return a.ServesMetrics })
}

// Objects returns the add-on's own manifests, for an image.
func (a Addon) Objects(image string) []byte {
	data, _ := folders.ReadFile(path.Join(a.Name, "objects.yaml")) // a test reads each one
	return []byte(strings.ReplaceAll(string(data), "IMAGE", image))
}

// Module returns the folder program/.
func (a Addon) Module() fs.FS {
	module, _ := fs.Sub(folders, path.Join(a.Name, "program")) // the path is valid
	return module
}
