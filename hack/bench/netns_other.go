//go:build !linux

package main

import (
	"context"
	"errors"
	"net"
)

func dialInNamespace(context.Context, string, string, string) (net.Conn, error) {
	return nil, errors.New("only Linux has network namespaces")
}
