// Command release packs built binaries into archives or an OCI image. The same
// input always gives the same bytes. `make dist` and `make image` run it.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// release is what all artifacts have in common.
type release struct {
	version, commit          string
	date                     time.Time
	license, outputDirectory string
}

// binary is an executable at a path that ends in OS_ARCH/NAME.
type binary struct {
	path, os, arch string
}

func main() {
	if err := newCommand().Execute(); err != nil {
		os.Exit(1)
	}
}

func newCommand() *cobra.Command {
	var r release
	root := &cobra.Command{
		Use:               "release",
		SilenceUsage:      true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return os.MkdirAll(r.outputDirectory, 0o750) },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&r.version, "version", "", "the version that the binaries report")
	flags.StringVar(&r.commit, "commit", "", "the commit that they were built from")
	flags.TimeVar(&r.date, "date", time.Unix(0, 0), []string{time.RFC3339}, "the time of every file")
	flags.StringVar(&r.license, "license", "LICENSE", "the license to include")
	flags.StringVar(&r.outputDirectory, "out", "dist", "the directory to write to")

	archives := &cobra.Command{
		Use:   "archives OS_ARCH/NAME...",
		Short: "Write an archive for each binary, and their checksums",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			binaries, err := parseBinaries(paths)
			if err != nil {
				return err
			}
			return r.writeArchives(cmd.OutOrStdout(), binaries)
		},
	}

	var destination imageDestination
	image := &cobra.Command{
		Use:   "image OS_ARCH/kube-scheduler...",
		Short: "Write an image tarball for each binary, or push them as one multi-platform image",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			binaries, err := parseBinaries(paths)
			if err != nil {
				return err
			}
			return r.writeOrPushImage(cmd.Context(), cmd.OutOrStdout(), binaries, destination)
		},
	}
	image.Flags().StringVar(&destination.repository, "repository", "", "the image's name, with its registry and without a tag")
	image.Flags().StringVar(&destination.tag, "tag", "", "the image's tag")
	image.Flags().BoolVar(&destination.push, "push", false, "push to the repository instead of writing tarballs")

	root.AddCommand(archives, image)
	return root
}

func parseBinaries(paths []string) ([]binary, error) {
	var binaries []binary
	for _, path := range paths {
		goos, arch, ok := strings.Cut(filepath.Base(filepath.Dir(path)), "_")
		if !ok {
			return nil, fmt.Errorf("%s is not in a directory named OS_ARCH", path)
		}
		binaries = append(binaries, binary{path: path, os: goos, arch: arch})
	}
	return binaries, nil
}

// formatArtifactName names a file after the binary and its platform.
func (b binary) formatArtifactName(suffix string) string {
	return fmt.Sprintf("%s_%s_%s%s", strings.TrimSuffix(filepath.Base(b.path), ".exe"), b.os, b.arch, suffix)
}
