package companion

import (
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/containerd"
	"github.com/kjoin/kjoin/pkg/internal/nodefs"
	"github.com/kjoin/kjoin/pkg/node"
)

const cacheScript = "/etc/kjoin/pull-cache"

// folder has a cache's settings, and storage its data.
func folder(cache containerd.Cache) string  { return fmt.Sprintf("/etc/kjoin/%d", cache.Port) }
func storage(cache containerd.Cache) string { return fmt.Sprintf("/var/cache/kjoin/%d", cache.Port) }

// registryConfig is the part of distribution's config file that is in use.
type registryConfig struct {
	Version string `json:"version"`
	Log     struct {
		Level     string `json:"level"`
		AccessLog struct {
			Disabled bool `json:"disabled"`
		} `json:"accesslog"`
	} `json:"log"`
	HTTP struct {
		Address string `json:"addr"`
		Prefix  string `json:"prefix"`
	} `json:"http"`
	Storage struct {
		Filesystem struct {
			Root string `json:"rootdirectory"`
		} `json:"filesystem"`
	} `json:"storage"`
	Proxy struct {
		RemoteURL string `json:"remoteurl"`
		Username  string `json:"username,omitempty"`
		Password  string `json:"password,omitempty"`
		TTL       string `json:"ttl"`
		// WriteTimeout limits the download of a layer that is to be kept.
		WriteTimeout string `json:"cachewritetimeout"`
	} `json:"proxy"`
}

// cacheFiles returns the container's script, and each cache's config and CAs.
func cacheFiles(record *state.Record, caches []containerd.Cache) ([]node.File, error) {
	all := []node.File{{Path: cacheScript, Mode: 0o644, Data: nodefs.Embedded("scripts/pull-cache")[0].Data}}
	for _, cache := range caches {
		text, err := yaml.Marshal(configOf(cache))
		if err != nil {
			return nil, err
		}
		trusted := strings.Join(append([]string{cache.CA}, record.Config.CACertificates...), "\n")
		all = append(all,
			node.File{Path: folder(cache) + "/config.yaml", Mode: 0o600, Data: text},
			node.File{Path: folder(cache) + "/certs/ca.crt", Mode: 0o644, Data: []byte(trusted)})
	}
	return all, nil
}

func configOf(cache containerd.Cache) registryConfig {
	c := registryConfig{Version: "0.1"}
	c.Log.Level, c.Log.AccessLog.Disabled = "error", true
	c.HTTP.Address, c.HTTP.Prefix = fmt.Sprintf(":%d", cache.Port), cache.Prefix
	c.Storage.Filesystem.Root = storage(cache)
	remote := cache.Upstream
	if remote.Path != "" {
		// distribution resolves v2/ against the URL, which would drop the path's last part.
		remote.Path += "/"
	}
	c.Proxy.RemoteURL, c.Proxy.Username, c.Proxy.Password = remote.String(), cache.Username, cache.Password
	// Nothing expires: one cluster's timer would remove what others use. distribution 2.8 ignores
	// this field, but its timer cannot delete either, as the config does not enable deletes.
	c.Proxy.TTL = "0s"
	// The default, 5 minutes, would leave out the layers that most need a cache.
	c.Proxy.WriteTimeout = "24h"
	return c
}
