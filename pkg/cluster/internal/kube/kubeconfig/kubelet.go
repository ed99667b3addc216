package kubeconfig

import (
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
)

// UseCertificateFile edits a kubelet.conf that embeds its client certificate
// and key, so that it reads both from path. It also returns the PEM pair to
// store at path. If the file embeds no pair, all three results are nil.
func UseCertificateFile(kubeconfig []byte, path string) (edited, certificateAndKey []byte, err error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, nil, fmt.Errorf("parse kubelet.conf: %w", err)
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil {
		return nil, nil, nil
	}
	user := config.AuthInfos[current.AuthInfo]
	if user == nil || len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
		return nil, nil, nil
	}
	certificate := user.ClientCertificateData
	if certificate[len(certificate)-1] != '\n' {
		certificate = append(certificate, '\n')
	}
	certificateAndKey = slices.Concat(certificate, user.ClientKeyData)
	user.ClientCertificateData, user.ClientKeyData = nil, nil
	user.ClientCertificate, user.ClientKey = path, path
	if edited, err = clientcmd.Write(*config); err != nil {
		return nil, nil, fmt.Errorf("write kubelet.conf: %w", err)
	}
	return edited, certificateAndKey, nil
}
