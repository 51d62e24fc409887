package main

func Example() {
	main()
	// Output:
	// admitted of 20 calls at each of 0:45, 1:00, 1:30 and 1:45
	// token_bucket    12/min          [12  3  6  3]
	// leaky_bucket    12/min          [ 1  1  1  1]
	// fixed_window    12/min          [12 12  0  0]
	// sliding_window  12/min          [12  0  6  3]
	// sliding_log     12/min          [12  0  0 12]
	// token_bucket    12/min burst 4  [ 4  3  4  3]
}
