package main

func Example() {
	main()
	// Output:
	// The store is up.
	//   30 of 90 admitted under 30/min; 0 decided by a fallback
	// The store is down.
	//   instance 1 is degraded: connection refused
	//   instance 2 is degraded: connection refused
	//   instance 3 is degraded: connection refused
	//   30 of 90 admitted under 30/min; 90 decided by a fallback
	// The store is back.
	//   instance 1 has recovered
	//   instance 2 has recovered
	//   instance 3 has recovered
	//   30 of 90 admitted under 30/min; 0 decided by a fallback
}
