package config

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

// maxCAFile is several times the size of a system's whole bundle.
const maxCAFile = 1 << 20

// caText points at one CA in a Cluster: PEM text, or the path of a file with it.
type caText struct {
	at   field
	text *string
}

func (c *Cluster) certificates() (all []caText) {
	for i := range c.CACertificates {
		all = append(all, caText{field("caCertificates").index(i), &c.CACertificates[i]})
	}
	for i := range c.Registries {
		if c.Registries[i].CA != "" {
			all = append(all, caText{field("registries").index(i).child("ca"), &c.Registries[i].CA})
		}
	}
	return all
}

// inline reports whether the CA is PEM text. Damaged PEM counts, so that no error quotes it as a path.
func (ca caText) inline() bool {
	return *ca.text == "" || strings.Contains(*ca.text, "-----BEGIN") || strings.Contains(*ca.text, "\n")
}

func (c *Cluster) checkInlineCertificates(p *problems) {
	for _, ca := range c.certificates() {
		if ca.inline() {
			if _, err := onlyCertificates(*ca.text); err != nil {
				p.addf(ca.at, "%v", err)
			}
		}
	}
}

func (c *Cluster) loadCertificates(p *problems) {
	for _, ca := range c.certificates() {
		if ca.inline() {
			*ca.text, _ = onlyCertificates(*ca.text) // validate reports the error
			continue
		}
		text, err := readCertificates(*ca.text)
		if err != nil {
			p.addf(ca.at, "%v", err)
		}
		*ca.text = text
	}
}

func readCertificates(name string) (string, error) {
	full, err := absolute(name)
	if err != nil {
		return "", err
	}
	data, err := readAtMost(full, maxCAFile)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	text := ""
	if err == nil {
		text, err = onlyCertificates(string(data))
	}
	if err != nil {
		return "", fmt.Errorf("%.300q: %w", full, err)
	}
	return text, nil
}

func readAtMost(name string, limit int) ([]byte, error) {
	file, err := os.Open(name) //nolint:gosec // the user chooses the file
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("is larger than %d MiB", limit>>20)
	}
	return data, err
}

// onlyCertificates checks the certificates in text and drops all else, so
// that a private key in the same file is neither stored nor printed.
func onlyCertificates(text string) (string, error) {
	var kept strings.Builder
	count := 0
	for block, rest := pem.Decode([]byte(strings.TrimPrefix(text, "\ufeff"))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		count++
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return "", fmt.Errorf("certificate %d is not valid: %w", count, err)
		}
		kept.Write(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes}))
	}
	// pem.Decode skips a damaged block without an error.
	switch begun := strings.Count(text, "-----BEGIN CERTIFICATE-----"); {
	case count < begun:
		return "", errors.New(`has a damaged PEM certificate; in YAML, put it below a "|" to keep its lines`)
	case count == 0:
		return "", errors.New("has no PEM certificate, which starts with -----BEGIN CERTIFICATE-----")
	}
	return kept.String(), nil
}
