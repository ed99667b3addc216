//go:build !unix

package kubeconfig

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a file inherits its folder's permissions.
func keepOwner(*os.File, fs.FileInfo) {}
