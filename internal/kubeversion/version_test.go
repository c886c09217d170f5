package kubeversion

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/discovery/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestRangeIsThatOfUpstreamsFlag(t *testing.T) {
	for minor := Oldest.SubtractMinor(1); !minor.GreaterThan(Newest.AddMinor(1)); minor = minor.AddMinor(1) {
		effective := compatibility.DefaultBuildEffectiveVersion()
		effective.SetEmulationVersion(minor)
		require.Equal(t, len(effective.Validate()) == 0, ChooseEmulated(minor).EqualTo(minor), "whether %s can be emulated", minor)
	}
}

func TestCheckSkew(t *testing.T) {
	for name, tc := range map[string]struct {
		emulated, server *version.Version
		expectedError    string
	}{
		"the oldest":          {Oldest, Oldest, ""},
		"the newest":          {Newest, Newest, ""},
		"the next":            {Newest, Newest.AddMinor(1), ""},
		"upgraded once":       {Oldest, Oldest.AddMinor(1), ""},
		"upgraded twice":      {Oldest, Oldest.AddMinor(2), "must emulate " + Oldest.AddMinor(2).String()},
		"older than emulated": {Newest, Oldest, "must emulate " + Oldest.String()},
		"too old":             {Oldest, Oldest.SubtractMinor(1), "only with " + Oldest.String()},
		"too new":             {Newest, Newest.AddMinor(2), "only with " + Oldest.String()},
		"another major":       {Newest, version.MajorMinor(2, Newest.Minor()), "only with " + Oldest.String()},
	} {
		t.Run(name, func(t *testing.T) {
			if err := CheckSkew(tc.emulated, tc.server); tc.expectedError == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, tc.expectedError)
			}
		})
	}
}

func TestReadServer(t *testing.T) {
	readServer := func(info apiversion.Info) (Server, error) {
		return ReadServer(t.Context(), &fake.FakeDiscovery{Fake: &clienttesting.Fake{}, FakedServerVersion: &info})
	}
	for expectedDescription, info := range map[string]apiversion.Info{
		"v1.35.2":                {GitVersion: "v1.35.2", Major: "1", Minor: "35", EmulationMajor: "1", EmulationMinor: "35"},
		"v1.35.2-provider.1":     {GitVersion: "v1.35.2-provider.1", Major: "1", Minor: "35+"},
		"v1.37.0 emulating 1.35": {GitVersion: "v1.37.0", Major: "1", Minor: "37", EmulationMajor: "1", EmulationMinor: "35"},
	} {
		server, err := readServer(info)
		require.NoError(t, err)
		require.Equal(t, Server{Minor: version.MajorMinor(1, 35), Description: expectedDescription}, server)
	}
	_, err := readServer(apiversion.Info{GitVersion: "devel"})
	require.ErrorContains(t, err, `API server "devel" reports an invalid version`)
}
