package kernelio

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/modelfile"
)

// Write writes m to w in the given format. The kernel and its names read back exactly from all but DOT.
// JSON holds the labels and rewards too, and DOT shows the labels.
//
// A stream has no sidecar file, so the PRISM format puts state names in comments, which PRISM 4.10.1 rejects.
// To export a kernel that has names to PRISM, use [WriteFile].
func Write(w io.Writer, format Format, m *Model, opts ...Option) error {
	if w == nil {
		return errs.Invalid("the writer is nil")
	}
	s, write, err := prepareWrite(format, m, opts)
	if err != nil {
		return err
	}
	return s.write(w, write)
}

// WriteFile writes m to path, in the [Format] that its extension names, as [Write] does.
// An existing file is replaced only once the new one is complete.
//
// Beside name.tra it writes the labels to name.lab, and the rewards to name.srew, or name1.srew, name2.srew and so
// on in the order of their names. PRISM imports these files in its exact mode, or in any mode under [Decimals].
// The names that they cannot hold go to name.exactmc, from which [ReadFile] restores them.
// It returns an error if ReadFile would read other files as part of the model, or if a file belongs to another model.
func WriteFile(path string, m *Model, opts ...Option) error {
	format, err := selectFormat(path)
	if err != nil {
		return wrapPathError(path, err)
	}
	s, write, err := prepareWrite(format, m, opts)
	if err != nil {
		return wrapPathError(path, err)
	}
	files := map[string]writeFunc{path: write}
	if format == PRISM {
		if err := addPRISMFiles(files, path, m); err != nil {
			return err
		}
	}
	return s.replaceFiles(files)
}

type writeFunc func(*modelfile.Writer)

func (s *settings) write(out io.Writer, write writeFunc) error {
	w := modelfile.NewWriter(s.ctx, out)
	w.Decimals = s.decimals
	write(w)
	return w.Flush()
}

// prepareWrite validates the arguments before anything is written.
func prepareWrite(format Format, m *Model, opts []Option) (*settings, writeFunc, error) {
	s, err := applyOptions(opts)
	switch {
	case err != nil:
		return nil, nil, err
	case s.hasReadingOption():
		return nil, nil, errs.Invalid("Transpose, Counts, AllowMiss, DropStates, Encoding and the table options are options for reading")
	case m == nil:
		return nil, nil, errs.Invalid("the model is nil")
	}
	k := m.Kernel
	if m.Names != nil {
		k, err = k.WithNames(m.Names)
	}
	matrix := (*sparse.CSR)(k)
	if err := cmp.Or(err, matrix.Check(), modelfile.CheckAnnotations(k.Len(), m.Labels, m.Rewards)); err != nil {
		return nil, nil, err
	}
	writeTra := modelfile.WriteTra
	if matrix.Names() != nil {
		writeTra = modelfile.WriteAnnotatedTra
	}
	write := map[Format]writeFunc{
		CSV:   func(w *modelfile.Writer) { modelfile.WriteCSV(w, matrix, ",") },
		TSV:   func(w *modelfile.Writer) { modelfile.WriteCSV(w, matrix, "\t") },
		JSON:  func(w *modelfile.Writer) { modelfile.WriteJSON(w, matrix, m.Labels, m.Rewards) },
		PRISM: func(w *modelfile.Writer) { writeTra(w, matrix) },
		DOT:   func(w *modelfile.Writer) { modelfile.WriteDOT(w, matrix, m.Labels) },
	}[format]
	if write == nil {
		return nil, nil, errs.Invalid("the format %v cannot be written: expected CSV, TSV, JSON, PRISM or DOT", format)
	}
	return s, write, nil
}

// addPRISMFiles sets the files of a model that PRISM can import, and checks that they would read back as that model.
func addPRISMFiles(files map[string]writeFunc, path string, m *Model) error {
	base := filepath.Clean(trimExtension(path))
	table := &modelfile.NameTable{States: m.Names, Rewards: map[string]string{}}
	if m.Names == nil {
		table.States = m.Kernel.Names()
	}
	labels := modelfile.ExportLabels(m.Labels, table)
	files[path] = func(w *modelfile.Writer) { modelfile.WriteTra(w, (*sparse.CSR)(m.Kernel)) }
	files[base+".lab"] = func(w *modelfile.Writer) { modelfile.WriteLabels(w, labels, m.Kernel.Len()) }
	for k, name := range slices.Sorted(maps.Keys(m.Rewards)) {
		numbered, key := base, modelfile.DefaultReward
		if len(m.Rewards) > 1 {
			key = strconv.Itoa(k + 1)
			numbered += key
			if _, err := os.Stat(numbered + ".tra"); err == nil {
				return errs.Invalid("%s.srew would belong to the model %[1]s.tra: choose another name", numbered)
			}
		}
		if name != key {
			table.Rewards[key] = name
		}
		files[numbered+".srew"] = func(w *modelfile.Writer) { modelfile.WriteRewards(w, m.Rewards[name]) }
	}
	tablePath := base + modelfile.NameTableExtension
	if _, err := os.Lstat(tablePath); err == nil || !table.IsEmpty() { // an existing table would be stale
		files[tablePath] = func(w *modelfile.Writer) { modelfile.WriteNameTable(w, table) }
	}
	present, err := findSidecars(path)
	for _, file := range present {
		if owner := findOtherOwner(path, file); owner != "" {
			return errs.Invalid("%s belongs to the model %s: choose another name", file.Path, filepath.Base(owner))
		}
		if files[file.Path] == nil {
			return errs.Invalid("%s would be read as part of the new %s: remove it, or choose another name",
				file.Path, filepath.Base(path))
		}
	}
	return err
}

// findOtherOwner returns the model, such as k.tra, whose sidecar file, such as k1.srew, a new model at path would take over.
func findOtherOwner(path string, file modelfile.Sidecar) string {
	for base := filepath.Base(trimExtension(path)); len(base) > 1; {
		base = base[:len(base)-1]
		owner := filepath.Join(filepath.Dir(path), base+".tra")
		if _, err := os.Stat(owner); err != nil {
			continue
		}
		if owned, _ := findSidecars(owner); slices.ContainsFunc(owned, func(c modelfile.Sidecar) bool { return c.Path == file.Path }) {
			return owner
		}
	}
	return ""
}

// replaceFiles writes each file under a temporary name, and renames them once all are complete.
func (s *settings) replaceFiles(files map[string]writeFunc) (err error) {
	targets := map[string]string{} // the destination of each temporary file
	for path, write := range files {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		temporary := filepath.Join(filepath.Dir(path), ".kernel-"+strconv.FormatUint(rand.Uint64(), 36))
		targets[temporary] = path
		if err = wrapPathError(path, s.writeTemporary(temporary, path, write)); err != nil {
			break
		}
	}
	for temporary, path := range targets {
		if err == nil {
			err = os.Rename(temporary, path)
		}
		if err != nil {
			_ = os.Remove(temporary) // the first error is more informative
		}
	}
	return err
}

// writeTemporary writes the temporary file for path, with the permissions of the file that it will replace.
func (s *settings) writeTemporary(temporary, path string, write writeFunc) error {
	mode := os.FileMode(0o666)
	old, statErr := os.Lstat(path)
	if statErr == nil {
		if err := checkReplaceable(path, old); err != nil {
			return err
		}
		mode = old.Mode().Perm()
	}
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return errors.Unwrap(err) // without the temporary file's name
	}
	if statErr == nil {
		_ = f.Chmod(mode) // undoes the umask, where the file system has permissions
	}
	if err = s.write(f, write); err == nil {
		err = f.Sync() // otherwise a crash after the rename could leave an incomplete file
	}
	return cmp.Or(err, f.Close())
}

// checkReplaceable rejects a path that a rename would destroy or fail on, before any file of the model is replaced.
func checkReplaceable(path string, info os.FileInfo) error {
	if !info.Mode().IsRegular() {
		return errs.Invalid("it is a directory, a broken link or a device, and only a file can be replaced")
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return errors.Unwrap(err)
	}
	return f.Close()
}
