// Command probe is the only program in the image that end-to-end tests run. Its
// arguments are commands, with ";" between them. The first that fails ends it.
//
//	echo WORD...      print the words
//	env NAME          print a variable
//	read FILE         print a file
//	write FILE TEXT   write a file and sync it
//	resolve NAME      print the addresses of a name
//	fetch URL         print the body of a page
//	serve PORT        answer each request with the host name, until SIGTERM
//	listen PORT       answer TCP and UDP with the host name and the client's address, in the background
//	ask NETWORK ADDR  print the answer of a probe that listens
//	burst ADDR        send a burst of datagrams to a probe that listens
//	relay PORT FILE   pass connections to a loopback port on to a Unix socket
//	allocate MIB      take that much memory, and keep it
//	spin              keep a CPU busy for a second
//	sleep             wait for SIGTERM
//	retry COMMAND     repeat a command until it succeeds, for up to a minute
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const patience = 5 * time.Second

func main() {
	// A container's first process ignores a signal for which it has no handler.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, os.Interrupt)
	go func() {
		<-signals
		os.Exit(0)
	}()
	for args := append(os.Args[1:], ";"); len(args) > 0; {
		end := slices.Index(args, ";")
		if err := run(args[:end]); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", strings.Join(args[:end], " "), err)
			os.Exit(1)
		}
		args = args[end+1:]
	}
}

func run(args []string) error {
	is := func(name string, operands int) bool { return len(args) == operands+1 && args[0] == name }
	switch {
	case len(args) > 0 && args[0] == "echo":
		return show(strings.Join(args[1:], " "), nil)
	case len(args) > 1 && args[0] == "retry":
		return retry(args[1:])
	case is("env", 1):
		return show(os.Getenv(args[1]), nil)
	case is("read", 1):
		data, err := os.ReadFile(args[1])
		return show(string(data), err)
	case is("write", 2):
		return write(args[1], args[2])
	case is("resolve", 1):
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		addresses, err := net.DefaultResolver.LookupHost(ctx, args[1])
		slices.Sort(addresses)
		return show(strings.Join(addresses, " "), err)
	case is("fetch", 1):
		return show(fetch(args[1]))
	case is("serve", 1):
		name, _ := os.Hostname()
		return http.ListenAndServe(":"+args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) }))
	case is("listen", 1):
		return listen(args[1])
	case is("ask", 2):
		return show(ask(args[1], args[2]))
	case is("burst", 1):
		return show(burst(args[1], false))
	case is("relay", 2):
		return relay(args[1], args[2])
	case is("allocate", 1):
		return allocate(args[1])
	case is("spin", 0):
		spin()
		return nil
	case is("sleep", 0):
		select {}
	}
	return errors.New("no such command")
}

func show(text string, err error) error {
	if err == nil {
		fmt.Println(strings.TrimSuffix(text, "\n"))
	}
	return err
}

func retry(args []string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if err := run(args); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func write(path, text string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func fetch(url string) (string, error) {
	client := http.Client{Timeout: patience, Transport: &http.Transport{}}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
