package modelfile

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
)

// NameTableExtension is the extension of the sidecar file that holds a NameTable.
const NameTableExtension = ".exactmc"

// A NameTable has the names that PRISM's files cannot hold.
type NameTable struct {
	States      []string          // nil, or one for each state
	Labels      map[string]string // the original name, by identifier in the label file, where they differ
	Rewards     map[string]string // the original name, by the name that the reward file's path gives, where they differ
	DefaultInit bool              // the label "init" is not the model's: it was added because PRISM requires an initial state
}

// IsEmpty reports whether PRISM's files describe the model completely.
func (t *NameTable) IsEmpty() bool {
	return len(t.States)+len(t.Labels)+len(t.Rewards) == 0 && !t.DefaultInit
}

// WriteNameTable writes t. Names are Go string literals, which hold any bytes.
func WriteNameTable(w *Writer, t *NameTable) {
	w.Format("%s %d\n", Signature, Version)
	for i := 0; i < len(t.States) && w.err == nil; i++ {
		w.Format("state %d %q\n", i, t.States[i])
	}
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		w.Format("label %s %q\n", key, t.Labels[key])
	}
	for _, key := range slices.Sorted(maps.Keys(t.Rewards)) {
		w.Format("reward %s %q\n", key, t.Rewards[key])
	}
	if t.DefaultInit {
		w.Text("default-init\n")
	}
	w.Text("end\n")
}

// readNameTable reads what WriteNameTable writes.
func readNameTable(text io.Reader) (*NameTable, error) {
	lines := newLineScanner(text)
	if !lines.scanContentLine("#") {
		return nil, lines.errorAtEnd(newEmptyError())
	}
	version, ok := strings.CutPrefix(lines.Text, Signature+" ")
	if !ok {
		return nil, lines.newInvalidError("the header is %.40q; must be %q and a version", lines.Text, Signature)
	}
	if err := CheckVersion(version); err != nil {
		return nil, lines.errorAtLine(err)
	}
	t := &NameTable{Labels: map[string]string{}, Rewards: map[string]string{}}
	for lines.scanContentLine("#") {
		if lines.Text == "end" {
			if lines.scanContentLine("#") {
				return nil, lines.newInvalidError(`%.40q follows the line "end"`, lines.Text)
			}
			return t, lines.Err()
		}
		if err := t.parseLine(lines.Text); err != nil {
			return nil, lines.errorAtLine(err)
		}
	}
	return nil, lines.errorAtEnd(errs.Invalid(`the file is truncated: the last line must be "end"`))
}

func (t *NameTable) parseLine(line string) error {
	if line == "default-init" {
		t.DefaultInit = true
		return nil
	}
	kind, rest := cutField(line)
	key, rest := cutField(rest)
	name, rest, ok := cutQuoted(rest)
	if !ok || rest != "" || kind != "state" && kind != "label" && kind != "reward" {
		return errs.Invalid("%.60q must be state, label or reward, then a key and a quoted name", line)
	}
	if kind == "state" {
		if key != strconv.Itoa(len(t.States)) {
			return errs.Invalid("the state index is %.20s; expected %d", key, len(t.States))
		}
		t.States = append(t.States, name)
		return nil
	}
	names := t.Labels
	if kind == "reward" {
		names = t.Rewards
	}
	if _, duplicate := names[key]; duplicate {
		return errs.Invalid("the %s %.80q occurs twice", kind, key)
	}
	names[strings.Clone(key)] = name
	return nil
}

// restoreNames returns values with each key replaced by its original name, if it has one. kind is "label" or "reward".
func restoreNames[T any](kind string, values map[string]T, originals map[string]string) (map[string]T, error) {
	if len(originals) == 0 {
		return values, nil
	}
	for _, key := range slices.Sorted(maps.Keys(originals)) {
		if _, ok := values[key]; !ok {
			return nil, errs.Invalid("no file of the model has the %s %.80q: restore that file, or remove this one if it is stale",
				kind, key)
		}
	}
	restored := make(map[string]T, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name, ok := originals[key]
		if !ok {
			name = key
		}
		if _, duplicate := restored[name]; duplicate {
			return nil, errs.Invalid("two %ss are named %.80q", kind, name)
		}
		restored[name] = values[key]
	}
	return restored, nil
}
