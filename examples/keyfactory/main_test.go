package main

import "log"

func Example_shared() {
	if err := run(true); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ada is allowed: true
	// ada is allowed: true
	// ada is allowed: true
	// ada is allowed: false
	// evicted; limiters held: 0
	// ada is allowed: false
}

func Example_inProcess() {
	if err := run(false); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ada is allowed: true
	// ada is allowed: true
	// ada is allowed: true
	// ada is allowed: false
	// evicted; limiters held: 0
	// ada is allowed: true
}
