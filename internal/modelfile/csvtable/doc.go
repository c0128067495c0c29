// Package csvtable parses a CSV table as a dense matrix or an edge list, by the rules in docs/files.md.
// It selects the delimiter, detects the layout, and parses the entries. An ambiguous table is an error that names an option.
package csvtable
