package main

import (
	"io"
	"net"
)

func relay(port, socket string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		server, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(server, client)
			// A command in a container still has output after its input has ended.
			_ = server.CloseWrite()
		}()
		go func() {
			_, _ = io.Copy(client, server)
			_, _ = client.Close(), server.Close()
		}()
	}
}
