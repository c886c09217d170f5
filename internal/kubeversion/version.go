// Package kubeversion decides which Kubernetes version to emulate for an API server,
// and whether this build can serve it. The scheduler and the kubectl plugin share it.
package kubeversion

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"k8s.io/apimachinery/pkg/util/version"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	baseversion "k8s.io/component-base/version"
)

// Newest and Oldest bound the minor versions that this build can emulate.
var (
	Newest = version.MustParse(baseversion.DefaultKubeBinaryVersion)
	Oldest = Newest.SubtractMinor(3)
)

// GetBuild returns the release of Kubernetes whose scheduler is compiled in.
func GetBuild() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "k8s.io/kubernetes" {
				return module.Version
			}
		}
	}
	return "v" + Newest.String()
}

// GetEmulated returns the minor version that selects the defaults of this process's feature gates.
func GetEmulated() *version.Version {
	return utilfeature.DefaultMutableFeatureGate.EmulationVersion()
}

// Server is the version of an API server.
type Server struct {
	// Minor is the minor version that the API server emulates, which is usually its own.
	Minor *version.Version
	// Description is its release, followed by Minor if that differs.
	Description string
}

// ReadServer requests an API server's version.
func ReadServer(ctx context.Context, client discovery.ServerVersionInterfaceWithContext) (Server, error) {
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return Server{}, err
	}
	minor, err := ParseMinor(cmp.Or(info.EmulationMajor, info.Major) + "." + cmp.Or(info.EmulationMinor, info.Minor))
	if err != nil {
		return Server{}, fmt.Errorf("API server %q reports an invalid version: %w", info.GitVersion, err)
	}
	server := Server{Minor: minor, Description: info.GitVersion}
	if binary, err := ParseMinor(info.Major + "." + info.Minor); err == nil && !binary.EqualTo(minor) {
		server.Description += " emulating " + minor.String()
	}
	return server, nil
}

// ParseMinor drops all that follows the minor version, such as a patch version or a provider's "+".
func ParseMinor(text string) (*version.Version, error) {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return nil, err
	}
	return version.MajorMinor(parsed.Major(), parsed.Minor()), nil
}

// ChooseEmulated returns the version from Oldest to Newest that is nearest to the API server's.
func ChooseEmulated(server *version.Version) *version.Version {
	switch {
	case server.LessThan(Oldest):
		return Oldest
	case server.GreaterThan(Newest):
		return Newest
	}
	return server
}

// CheckSkew returns an error unless the API server's minor version is the emulated one or the next.
func CheckSkew(emulated, server *version.Version) error {
	switch {
	case server.LessThan(Oldest) || server.GreaterThan(Newest.AddMinor(1)):
		return fmt.Errorf("a scheduler built from Kubernetes %s is not supported with API server %s, only with %s to %s",
			GetBuild(), server, Oldest, Newest.AddMinor(1))
	case server.LessThan(emulated) || server.GreaterThan(emulated.AddMinor(1)):
		return fmt.Errorf("a scheduler that emulates Kubernetes %s is not supported with API server %s, for which it must emulate %s",
			emulated, server, ChooseEmulated(server))
	}
	return nil
}
