package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const want = `/login 200 OK
  RateLimit: "site";r=9
  RateLimit: "login";r=1
  hello
/login 200 OK
  RateLimit: "site";r=8
  RateLimit: "login";r=0
  hello
/login 429 Too Many Requests
  RateLimit: "site";r=7
  RateLimit: "login";r=0
  Retry-After
  {"type":"https://iana.org/assignments/http-problem-types#quota-exceeded","title":"Quota exceeded","status":429,"detail":"Too many requests. Try again later.","violated-policies":["login"]}
/ 200 OK
  RateLimit: "site";r=6
  hello
`

func TestTheThirdLoginIsRefusedAndTheRestIsServed(t *testing.T) {
	var out strings.Builder
	err := run(&out)
	timeless := regexp.MustCompile(`;t=.*|: \d+`).ReplaceAllString(out.String(), "")
	if diff := cmp.Diff(want, timeless); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
