package engine

import "testing"

func TestRemoteHost(t *testing.T) {
	for url, want := range map[string]string{
		"unix:///run/docker.sock": "", "npipe:////./pipe/docker_engine": "", "tcp://localhost:2375": "", "tcp://[::1]:2375": "",
		"tcp://192.0.2.1:2376": "192.0.2.1", "ssh://me@engine.invalid:22": "engine.invalid",
	} {
		if got := (Info{Host: url}).RemoteHost(); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestSocket(t *testing.T) {
	for url, want := range map[string]string{
		"unix:///run/a.sock": "/run/a.sock", "ssh://me@engine.invalid/run/a.sock": "/run/a.sock", "ssh://engine.invalid/": "/var/run/docker.sock",
		"tcp://192.0.2.1:2376/prefix": "/var/run/docker.sock", "npipe:////./pipe/docker_engine": "/var/run/docker.sock",
	} {
		if got := (Info{Host: url}).Socket(); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
