// Does what lookup.c does, with Go's own resolver.
package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"
)

func lookUp(name string) string {
	address := "none"
	started := time.Now()
	found, err := net.DefaultResolver.LookupIP(context.Background(), "ip4", name)
	if err == nil {
		address = found[0].String()
	}
	return fmt.Sprint(name, " ", address, " ", time.Since(started).Milliseconds())
}

func main() {
	names := os.Args[1:]
	lines := make(chan string)
	for _, name := range names {
		go func() { lines <- lookUp(name) }()
	}
	for range names {
		fmt.Println(<-lines)
	}
}
