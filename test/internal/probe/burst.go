package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// burstText is a datagram that a probe counts and does not answer.
const burstText = "burst"

var received atomic.Int64

// burst sends up to 33,000 datagrams a second for a second and a half, from one
// port or each from another. It returns how many it has sent.
func burst(address string, manyFlows bool) (string, error) {
	const rate, length = 33000, 1500 * time.Millisecond
	connection, err := net.Dial("udp", address)
	sent := 0
	for began := time.Now(); err == nil && time.Since(began) < length; {
		if float64(sent) > rate*time.Since(began).Seconds() {
			time.Sleep(time.Millisecond)
			continue
		}
		_, _ = io.WriteString(connection, burstText)
		sent++
		if manyFlows {
			connection.Close()
			connection, err = net.Dial("udp", address)
		}
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprint(sent), connection.Close()
}

var held = http.Client{Timeout: patience, Transport: &http.Transport{}}

// askHeld asks over a TCP connection that stays open for the next question.
func askHeld(address string) (string, error) {
	response, err := held.Get("http://" + address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
