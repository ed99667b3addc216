//go:build !unix

package kubeconfig

import (
	"io/fs"
	"os"
)

// keepOwner does nothing on Windows, where a file inherits its folder's permissions.
func keepOwner(*os.File, fs.FileInfo) {}
