package dynamodb_test

import "github.com/weir/weir/backend/dynamodb"

var emulatedClient = dynamodb.Emulate
