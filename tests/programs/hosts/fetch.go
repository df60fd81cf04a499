// As fetch.c, with Go's own resolver.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

func fetch(target string) string {
	var lookup *net.DNSError
	dialer := net.Dialer{Resolver: &net.Resolver{PreferGo: true}, FallbackDelay: -1}
	connection, err := dialer.Dial("tcp", target)
	switch {
	case err == nil:
		greeting, _ := io.ReadAll(connection)
		return string(greeting)
	case errors.As(err, &lookup) && lookup.IsNotFound:
		return "no such name"
	case errors.As(err, &lookup) && lookup.Temporary():
		return "try again"
	case errors.Is(err, syscall.EACCES):
		return "refused"
	}
	return err.Error()
}

func main() {
	for _, target := range os.Args[1:] {
		fmt.Println(fetch(target))
	}
}
