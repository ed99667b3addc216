package fake

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"
)

var certificateLines = regexp.MustCompile(`(?m)^-----BEGIN CERTIFICATE-----\n[^-]*-----END CERTIFICATE-----\n|^ *client-certificate-data: .*\n`)

// listCertificates stands for the script of that name.
func (c *container) listCertificates(paths []string) string {
	listing := fmt.Sprintln(time.Now().Unix())
	for _, path := range paths {
		if content := c.files[path]; content != nil {
			listing += path + "\n" + string(bytes.Join(certificateLines.FindAll(content, -1), nil))
		}
	}
	return listing
}

// replaceCertificates stands for the script of that name, which restarts the kubelet.
func (w *World) replaceCertificates(c *container, input io.Reader) error {
	lines, err := io.ReadAll(input)
	for line := range strings.Lines(string(lines)) {
		content, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		if c.files[path], err = base64.StdEncoding.DecodeString(content); err != nil {
			return err
		}
	}
	w.clusterOf(c).nodes[c.spec.Hostname].Heartbeat = time.Now().Add(kubeletStartup)
	return err
}
