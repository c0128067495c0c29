package modelfile

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
)

// InitLabel marks the initial states.
const InitLabel = "init"

type labelReader struct {
	*lineScanner
	labels   map[string][]int
	names    map[string]string // by the key that follows a state index: the label number or name
	numbered bool              // as in PRISM's files
}

// ReadLabels reads labels for n states, which the file counts from first.
func ReadLabels(text io.Reader, n, first int) (map[string][]int, error) {
	r := labelReader{lineScanner: newLineScanner(text), labels: map[string][]int{}, names: map[string]string{}}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	if r.numbered && first != 0 {
		return nil, r.newInvalidError("the labels are in PRISM's format, which counts states from 0, but the .tra file counts from %d",
			first)
	}
	for r.scanContentLine("#") {
		index, rest := cutField(r.Text)
		if r.numbered {
			var hasColon bool
			if index, rest, hasColon = strings.Cut(r.Text, ":"); !hasColon {
				return nil, r.newInvalidError("%.40q must be a state, a colon and label numbers", r.Text)
			}
			index, rest = strings.TrimSpace(index), strings.TrimSpace(rest)
		}
		i, err := parseState(index, first, n)
		if err != nil {
			return nil, r.errorAtLine(err)
		}
		for rest != "" {
			var key string
			key, rest = cutField(rest)
			name, declared := r.names[key]
			if !declared {
				return nil, r.newInvalidError("the label %.40q is not declared", key)
			}
			r.labels[name] = append(r.labels[name], i)
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return sortLabels(r.labels), nil
}

func (r *labelReader) readHeader() error {
	for r.scanLine() {
		switch {
		case strings.EqualFold(r.Text, "#DECLARATION"):
			return r.readStormHeader()
		case r.Text != "" && r.Text[0] != '#':
			return r.parsePRISMHeader()
		}
	}
	return r.errorAtEnd(newEmptyError())
}

func (r *labelReader) readStormHeader() error {
	for r.scanLine() {
		for name := range strings.FieldsSeq(r.Text) {
			if strings.EqualFold(name, "#END") {
				return nil
			}
			if _, isDuplicate := r.names[name]; !isDuplicate {
				name = strings.Clone(name)
				r.names[name], r.labels[name] = name, []int{}
			}
		}
	}
	return r.errorAtEnd(errs.Invalid("the file is truncated: #DECLARATION has no #END"))
}

func (r *labelReader) parsePRISMHeader() error {
	r.numbered = true
	for rest := r.Text; rest != ""; {
		key, after, _ := strings.Cut(rest, "=")
		name, after, ok := cutQuoted(strings.TrimSpace(after))
		key = strings.TrimSpace(key)
		if _, numeric := parseUnsigned(key); !numeric || !ok {
			return r.newInvalidError(`%.40q declares no label: expected 0="init" and so on, or #DECLARATION`, rest)
		}
		if _, exists := r.names[key]; exists {
			return r.newInvalidError("two labels have the number %s", key)
		}
		if r.labels[name] != nil {
			return r.newInvalidError("two labels are named %.80q", name)
		}
		r.names[key], r.labels[name], rest = name, []int{}, after
	}
	return nil
}

// nonIdentifier matches what must become an underscore for a label to be a PRISM identifier.
var nonIdentifier = regexp.MustCompile(`[^_a-zA-Z0-9]+`)

func toIdentifier(name string) string {
	identifier := nonIdentifier.ReplaceAllString(name, "_")
	if identifier == "" || '0' <= identifier[0] && identifier[0] <= '9' {
		return "_" + identifier
	}
	return identifier
}

// ExportLabels returns labels as PRISM requires them, with identifiers for names and at least one initial state.
// It records the changes in table.
func ExportLabels(labels map[string][]int, table *NameTable) map[string][]int {
	exported := map[string][]int{}
	if len(labels[InitLabel]) == 0 {
		exported[InitLabel] = []int{0}
		table.DefaultInit = len(labels) > 0 // with no labels, a reader defaults to the same
	}
	var renamed []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if _, exists := exported[name]; exists || toIdentifier(name) != name {
			renamed = append(renamed, name)
		} else {
			exported[name] = labels[name]
		}
	}
	table.Labels = map[string]string{}
	collisionCounts := map[string]int{}
	for _, name := range renamed {
		base := toIdentifier(name)
		identifier := base
		for _, exists := exported[identifier]; exists; _, exists = exported[identifier] {
			collisionCounts[base]++
			identifier = base + "_" + strconv.Itoa(collisionCounts[base]+1)
		}
		exported[identifier], table.Labels[identifier] = labels[name], name
	}
	return exported
}

// WriteLabels writes the result of ExportLabels as PRISM's label file, with "init" first.
func WriteLabels(w *Writer, labels map[string][]int, n int) {
	names := slices.Sorted(maps.Keys(labels))
	if k := slices.Index(names, InitLabel); k > 0 {
		names = slices.Insert(slices.Delete(names, k, k+1), 0, InitLabel)
	}
	keysByState := make([][]int32, n)
	for k, name := range names {
		w.writeSeparator(k, " ").Int(k).Text("=" + strconv.Quote(name))
		for _, i := range labels[name] {
			keysByState[i] = append(keysByState[i], int32(k))
		}
	}
	for i, keys := range keysByState {
		if keys != nil {
			w.Text("\n").Int(i).Text(":")
		}
		for _, k := range keys {
			w.Text(" ").Int(int(k))
		}
	}
	w.Text("\n")
}
