package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

// listen answers on a port in the background. Over TCP and UDP alike, the answer is the host
// name and the client's address. The page /ask?network=N&address=A asks another probe,
// /burst sends it datagrams, and /received says how many of those have come.
func listen(port string) error {
	name, _ := os.Hostname()
	answer := func(client string) string {
		host, _, _ := net.SplitHostPort(client)
		return name + " " + host
	}
	stream, err := net.Listen("tcp", ":"+port)
	if err != nil {
		return err
	}
	packets, err := net.ListenPacket("udp", ":"+port)
	if err != nil {
		return err
	}
	go func() {
		_ = http.Serve(stream, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			text := answer(r.RemoteAddr)
			var err error
			switch r.URL.Path {
			case "/ask":
				text, err = ask(r.FormValue("network"), r.FormValue("address"))
			case "/burst":
				text, err = burst(r.FormValue("address"), r.FormValue("flows") == "many")
			case "/received":
				text = fmt.Sprint(received.Swap(0))
			}
			if err != nil {
				text = "error: " + err.Error()
			}
			fmt.Fprint(w, text)
		}))
	}()
	go func() {
		for buffer := make([]byte, 512); ; {
			n, client, err := packets.ReadFrom(buffer)
			if string(buffer[:n]) == burstText {
				received.Add(1)
			} else if err == nil {
				_, _ = packets.WriteTo([]byte(answer(client.String())), client)
			}
		}
	}()
	return nil
}

// ask returns the answer of a probe that listens. It gives up before a lost packet would be sent again.
func ask(network, address string) (string, error) {
	if network == "held" {
		return askHeld(address)
	}
	connection, err := net.DialTimeout(network, address, 900*time.Millisecond)
	if err != nil {
		return "", err
	}
	defer connection.Close()
	_, _ = io.WriteString(connection, "GET / HTTP/1.0\r\n\r\n")
	if network == "udp" {
		_ = connection.SetDeadline(time.Now().Add(900 * time.Millisecond))
		buffer := make([]byte, 512)
		n, err := connection.Read(buffer)
		return string(buffer[:n]), err
	}
	_ = connection.SetDeadline(time.Now().Add(patience))
	page, err := io.ReadAll(connection)
	_, body, _ := strings.Cut(string(page), "\r\n\r\n")
	return body, err
}
