package engine

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestFewLoginsAreUnderWayAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var begun atomic.Int32
		dial := limitLogins(func(context.Context, string, string) (net.Conn, error) {
			begun.Add(1)
			near, far := net.Pipe()
			go func() {
				time.Sleep(time.Second)
				if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
					_, _ = io.WriteString(far, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
				}
			}()
			return near, nil
		})
		var all sync.WaitGroup
		// The connections stay open, as those of execs do.
		for range 3 * sshLogins {
			all.Go(func() {
				if _, err := dial(t.Context(), "tcp", ""); err != nil {
					t.Error(err)
				}
			})
		}
		for round := range int32(3) {
			if synctest.Wait(); begun.Load() != (round+1)*sshLogins {
				t.Errorf("after %d s, %d logins have begun", round, begun.Load())
			}
			time.Sleep(time.Second)
		}
		all.Wait()
	})
}

func TestALoginThatHangsEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := limitLogins(func(context.Context, string, string) (net.Conn, error) { near, _ := net.Pipe(); return near, nil })
		for range sshLogins + 1 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if conn, err := dial(ctx, "tcp", ""); conn != nil || err == nil {
				t.Errorf("got %v, %v", conn, err)
			}
			cancel()
		}
	})
}
