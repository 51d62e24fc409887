package lua

// Files is the script's parts as they are embedded, which is where mutants go.
var Files = files
