package observe

import (
	"crypto/rsa"
	"fmt"
	"regexp"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"
)

// embeddedData matches a certificate in a kubeconfig.
var embeddedData = regexp.MustCompile(`(certificate(?:-authority)?-data): .*`)

func (f Facts) addCertificates(key string, text []byte) error {
	chain, err := cert.ParseCertsPEM(text)
	if err != nil {
		return err
	}
	leaf := chain[0]
	algorithm := leaf.PublicKeyAlgorithm.String()
	if public, ok := leaf.PublicKey.(*rsa.PublicKey); ok {
		algorithm += fmt.Sprint("-", public.N.BitLen())
	}
	f[key], f[key+"/key"], f[key+"/chain"] = Present, algorithm, fmt.Sprint(len(chain))
	f[key+"/subject"], f[key+"/issuer"] = leaf.Subject.String(), leaf.Issuer.String()
	f[key+"/usages"] = fmt.Sprint(int(leaf.KeyUsage), leaf.ExtKeyUsage, leaf.IsCA)
	const day = 24 * time.Hour
	// A leap day does not count.
	f[key+"/months"] = fmt.Sprint(int(leaf.NotAfter.Sub(leaf.NotBefore).Round(30*day) / (30 * day)))
	for _, name := range leaf.DNSNames {
		f.addItem(key+"/names", name)
	}
	for _, address := range leaf.IPAddresses {
		f.addItem(key+"/names", address.String())
	}
	return nil
}

func (f Facts) addKubeconfig(key string, text []byte) error {
	var document tree
	if err := yaml.Unmarshal(embeddedData.ReplaceAll(text, []byte("$1: data")), &document); err != nil {
		return err
	}
	f.addTree(key, document)
	config, err := clientcmd.Load(text)
	if err != nil {
		return err
	}
	for _, user := range config.AuthInfos {
		if len(user.ClientCertificateData) > 0 {
			return f.addCertificates(key+"/certificate", user.ClientCertificateData)
		}
	}
	return nil
}
