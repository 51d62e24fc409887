// Loginguard guesses at a password through package guard, until even the right
// one is refused from that address.
package main

import (
	"context"
	"fmt"
	"log"
	"net/netip"

	"github.com/weir/weir/examples/loginguard/guard"
)

func main() {
	g, err := guard.New(nil, func(user, password string) bool { return user == "ada" && password == "engine" })
	if err != nil {
		log.Fatal(err)
	}
	login := func(from, password string) {
		attempt := guard.Attempt{User: "ada", Password: password, From: netip.MustParseAddr(from)}
		if err := g.Login(context.Background(), attempt); err != nil {
			fmt.Printf("%s tries %s: %v\n", from, password, err)
		} else {
			fmt.Printf("%s tries %s: welcome\n", from, password)
		}
	}
	for _, guess := range []string{"123456", "qwerty", "letmein", "dragon", "monkey", "engine"} {
		login("203.0.113.9", guess)
	}
	login("192.0.2.1", "engine")
}
