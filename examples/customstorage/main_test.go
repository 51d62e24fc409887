package main

func Example() {
	main()
	// Output:
	// ada of acme: allowed true
	// ada of acme: allowed true
	// ada of acme: allowed false
	// bob of acme: allowed true
	// cy of initech: allowed true
	// acme's users: 2
	// two minutes later: 0
}
