package main

import (
	"fmt"
	"go/ast"
	"go/types"
	"iter"
	"regexp"
	"strings"
)

// cleanPrefix renames a variable that embeds Lua. Its own name goes to the mutated text.
const cleanPrefix = "mutateClean_"

var (
	embedsLua = regexp.MustCompile(`^//go:embed (\S+\.lua)$`)

	luaToken = regexp.MustCompile(`(?s)(?:--)?\[\[.*?\]\]|--[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\d.]+[eE][-+]\d+|\w+|[<>=~]=|\S`)

	// beforeUnary matches the tokens after which a minus is a sign.
	beforeUnary = regexp.MustCompile(`^(?:[-+*/%^(\[{,<>=]|.=|and|or|not|return|if|elseif|while|until)$`)

	luaChanges = map[string][]string{
		"<": {"<=", ">="}, "<=": {"<", ">"}, ">": {">=", "<="}, ">=": {">", "<"}, "==": {"~="}, "~=": {"=="},
		"+": {"-"}, "-": {"+"}, "*": {"/"}, "/": {"*"},
		"and": {"or"}, "or": {"and"}, "not": {"not not"}, "true": {"false"}, "false": {"true"},
		"min": {"max"}, "max": {"min"}, "floor": {"ceil"}, "ceil": {"floor"},
	}
)

// embeddedLua yields each string variable that embeds a Lua file, and that file.
func embeddedLua(f *ast.File) iter.Seq2[*ast.Ident, string] {
	return func(yield func(*ast.Ident, string) bool) {
		var doc *ast.CommentGroup
		for n := range ast.Preorder(f) {
			switch n := n.(type) {
			case *ast.GenDecl:
				doc = n.Doc
			case *ast.ValueSpec:
				if n.Doc != nil {
					doc = n.Doc
				}
				if doc != nil && n.Type != nil && types.ExprString(n.Type) == "string" {
					if m := embedsLua.FindStringSubmatch(doc.List[len(doc.List)-1].Text); m != nil && !yield(n.Names[0], m[1]) {
						return
					}
				}
				doc = nil
			}
		}
	}
}

// luaVariable returns the declaration of name as the script with its live mutant, if any.
func (s *schemata) luaVariable(name string, script source) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\nvar %s = mutateText(%s%[1]s, []mutateEdit{\n", name, cleanPrefix)
	for _, e := range luaEdits(script.text) {
		fmt.Fprintf(&out, "{%d, %d, %d, %q},\n", s.add(script, e.from, e.to, e.text), e.from, e.to, e.text)
	}
	return out.String() + "})\n"
}

// luaEdits returns a script's mutants: each operator changed, and each condition forced.
func luaEdits(script string) []edit {
	var edits []edit
	previous, condition := "(", 0
	for _, at := range luaToken.FindAllStringIndex(script, -1) {
		word := script[at[0]:at[1]]
		switch {
		case strings.HasPrefix(word, "--"):
			continue
		case word == "if" || word == "elseif":
			condition = at[1]
		case word == "then":
			edits = append(edits, edit{condition, at[0], " true "}, edit{condition, at[0], " false "})
		case word != "-" || !beforeUnary.MatchString(previous):
			for _, change := range luaChanges[word] {
				edits = append(edits, edit{at[0], at[1], change})
			}
		}
		previous = word
	}
	return edits
}
