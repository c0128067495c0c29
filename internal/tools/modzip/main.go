// Modzip packs a checkout as a module proxy would, into a directory that GOPROXY can name.
//
//	modzip CHECKOUT VERSION DIRECTORY
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: modzip CHECKOUT VERSION DIRECTORY")
	}
	if err := packModule(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func packModule(checkout, version, directory string) error {
	goMod, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	if err != nil {
		return err
	}
	path := modfile.ModulePath(goMod)
	var archive bytes.Buffer
	if err := zip.CreateFromDir(&archive, module.Version{Path: path, Version: version}, checkout); err != nil {
		return err
	}
	stem := filepath.Join(directory, path, "@v", version)
	return errors.Join(
		os.MkdirAll(filepath.Dir(stem), 0o755),
		os.WriteFile(stem+".zip", archive.Bytes(), 0o644),
		os.WriteFile(stem+".mod", goMod, 0o644),
		os.WriteFile(stem+".info", fmt.Appendf(nil, `{"Version": %q}`, version), 0o644),
	)
}
