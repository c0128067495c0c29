package kernel

import (
	"bytes"
	"context"
	"io"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
	"github.com/exactmc/exactmc/internal/modelfile"
	"github.com/exactmc/exactmc/internal/modelfile/repair"
)

// MarshalText writes k exactly, one transition per line, as for a golden file. The text is a .tra file, with a
// format version and the states' names in comments. For files that PRISM imports, use kernelio.WriteFile.
func (k *Kernel) MarshalText() ([]byte, error) { return k.marshal(modelfile.WriteAnnotatedTra) }

// MarshalJSON writes k exactly, as an object with a format version, the states' names and the transitions.
func (k *Kernel) MarshalJSON() ([]byte, error) {
	return k.marshal(func(w *modelfile.Writer, m *sparse.CSR) { modelfile.WriteJSON(w, m, nil, nil) })
}

func (k *Kernel) marshal(write func(*modelfile.Writer, *sparse.CSR)) ([]byte, error) {
	if err := k.matrix().Check(); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := modelfile.NewWriter(context.Background(), &out)
	write(w, k.matrix())
	if err := w.Flush(); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// UnmarshalText reads what MarshalText writes. It has no way to report a repair, so it makes none: package kernelio
// reads rounded numbers. It overwrites k, which nothing else may be using, unless it fails.
func (k *Kernel) UnmarshalText(text []byte) error { return k.unmarshal(text, modelfile.ReadTra) }

// UnmarshalJSON reads what MarshalJSON writes, an array of rows or nested objects, and is otherwise like UnmarshalText.
// By the convention of encoding/json, null leaves k unchanged.
func (k *Kernel) UnmarshalJSON(data []byte) error {
	if string(bytes.TrimSpace(data)) == "null" {
		return nil
	}
	return k.unmarshal(data, func(text io.Reader) (*modelfile.Contents, error) {
		return modelfile.ReadJSON(context.Background(), text)
	})
}

func (k *Kernel) unmarshal(data []byte, read func(io.Reader) (*modelfile.Contents, error)) error {
	if k == nil {
		return errs.Invalid("the receiver kernel is nil")
	}
	contents, err := read(modelfile.Text(context.Background(), bytes.NewReader(data), 0, nil))
	if err != nil {
		return err
	}
	m, _, err := contents.Resolve(context.Background(), repair.Options{Strict: true})
	if err != nil {
		return err
	}
	named, err := (*Kernel)(m).WithNames(contents.Names)
	if err == nil {
		*k = *named
	}
	return err
}
