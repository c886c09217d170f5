package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// entry is a file or a directory in an archive. It has no owner or time of
// its own, so that nothing of the building machine gets into the bytes.
type entry struct {
	name    string
	mode    fs.FileMode
	content []byte
}

const (
	regularFileMode fs.FileMode = 0o644
	executableMode  fs.FileMode = 0o755
	directoryMode               = fs.ModeDir | 0o755
)

// readEntries reads a binary and the license, to be packed under the given names.
func (r release) readEntries(b binary, binaryName, licenseName string) ([]entry, error) {
	program, programErr := os.ReadFile(b.path)
	license, licenseErr := os.ReadFile(r.license)
	return []entry{{binaryName, executableMode, program}, {licenseName, regularFileMode, license}}, errors.Join(programErr, licenseErr)
}

func packTar(out io.Writer, entries []entry, date time.Time) error {
	archive := tar.NewWriter(out)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.name, Mode: int64(e.mode.Perm()), Size: int64(len(e.content)), ModTime: date}
		if e.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packTarGzip(out io.Writer, entries []entry, date time.Time) error {
	compressed := gzip.NewWriter(out)
	return errors.Join(packTar(compressed, entries, date), compressed.Close())
}

func packZip(out io.Writer, entries []entry, date time.Time) error {
	archive := zip.NewWriter(out)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate, Modified: date.UTC()}
		header.SetMode(e.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
