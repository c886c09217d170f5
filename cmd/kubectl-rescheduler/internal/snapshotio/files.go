package snapshotio

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var extensions = []string{".json", ".yaml", ".yml"}

// listFiles expands directories, and rejects more than limit bytes before any is read.
func listFiles(paths []string, limit int64) (files []string, err error) {
	for _, path := range paths {
		found, err := expandPath(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	var total int64
	for _, file := range files {
		if file == Stdin {
			continue
		}
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		total += info.Size()
		if total > limit {
			return nil, fmt.Errorf("%s: %w", file, newSizeLimitError(limit))
		}
	}
	return files, nil
}

// expandPath passes over hidden files, and over the logs in a cluster-info dump.
func expandPath(path string) (files []string, err error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		switch hidden := name != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains(extensions, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		return nil, fmt.Errorf("%s: the directory has no file that ends in %s", path, strings.Join(extensions, ", "))
	}
	return files, err
}

func openFile(file string, stdin io.Reader) (io.ReadCloser, error) {
	if file == Stdin {
		return io.NopCloser(stdin), nil
	}
	return os.Open(file)
}

func getDisplayName(file string) string {
	if file == Stdin {
		return "standard input"
	}
	return file
}

func formatSize(bytes int64) string {
	return resource.NewQuantity(bytes, resource.BinarySI).String() + "B"
}
