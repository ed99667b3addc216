// Package kubeconfig adds, updates and removes one cluster's entry in the
// user's kubeconfig files, and keeps every other field and the order of entries.
// Like kubectl, it rewrites the YAML: comments below the top of the file are
// dropped, and aliases are expanded.
package kubeconfig

import (
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Entry is what a client needs to reach one cluster as its administrator.
type Entry struct {
	// Name names the cluster, the user and the context.
	Name string
	// Server is a URL. TLSServerName, if set, is the name to expect in the
	// server's certificate instead of the URL's host.
	Server, TLSServerName string
	// CA, Cert and Key are PEM.
	CA, Cert, Key []byte
}

// Parse reads the current context of kubeadm's admin.conf. The entry takes the
// name of that context's cluster.
func Parse(adminConf []byte) (Entry, error) {
	config, err := clientcmd.Load(adminConf)
	if err != nil {
		return Entry{}, fmt.Errorf("parse admin.conf: %w", err)
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return Entry{}, errors.New("admin.conf has no current context")
	}
	cluster, user := config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
	if cluster == nil || cluster.Server == "" || len(cluster.CertificateAuthorityData) == 0 {
		return Entry{}, errors.New("admin.conf lacks a server or an embedded certificate authority")
	}
	if user == nil || len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
		return Entry{}, errors.New("admin.conf lacks an embedded client certificate or key")
	}
	return Entry{
		Name:          current.Cluster,
		Server:        cluster.Server,
		TLSServerName: cluster.TLSServerName,
		CA:            cluster.CertificateAuthorityData,
		Cert:          user.ClientCertificateData,
		Key:           user.ClientKeyData,
	}, nil
}

// Marshal returns a whole kubeconfig whose current context is e.
func (e Entry) Marshal() ([]byte, error) {
	if e.Name == "" {
		return nil, errors.New("a kubeconfig entry needs a name")
	}
	return clientcmd.Write(api.Config{
		Clusters: map[string]*api.Cluster{
			e.Name: {Server: e.Server, TLSServerName: e.TLSServerName, CertificateAuthorityData: e.CA},
		},
		AuthInfos:      map[string]*api.AuthInfo{e.Name: {ClientCertificateData: e.Cert, ClientKeyData: e.Key}},
		Contexts:       map[string]*api.Context{e.Name: {Cluster: e.Name, AuthInfo: e.Name}},
		CurrentContext: e.Name,
	})
}

// RESTConfig returns the client-go configuration for e.
func (e Entry) RESTConfig() *rest.Config {
	return &rest.Config{
		Host: e.Server,
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: e.TLSServerName,
			CAData:     e.CA,
			CertData:   e.Cert,
			KeyData:    e.Key,
		},
	}
}

func (e Entry) document() (*document, error) {
	data, err := e.Marshal()
	if err != nil {
		return nil, err
	}
	return parseDocument(data)
}
