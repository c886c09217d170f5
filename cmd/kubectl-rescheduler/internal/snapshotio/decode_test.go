package snapshotio

import (
	"encoding/json"
	"math/rand"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	"k8s.io/apimachinery/pkg/api/equality"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

// The API's types are tagged for another decoder than ours.
func TestEveryFieldDecodesAsInKubernetes(t *testing.T) {
	filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0.1).NumElements(1, 1)
	for _, kind := range snapshot.Kinds {
		for range 20 {
			filled, expected := kind.New(), kind.New()
			filler.Fill(filled)
			filled.SetManagedFields(nil)
			text, err := json.Marshal(filled)
			if err == nil {
				err = utiljson.Unmarshal(text, expected)
			}
			if err != nil {
				t.Fatalf("%s: %v", kind.Kind, err)
			}
			actual, ignored, err := decodeTyped(text, kind)
			if err != nil || ignored != "" || !equality.Semantic.DeepEqual(actual, expected) {
				t.Fatalf("%s: error %v, ignored %q, difference:\n%s", kind.Kind, err, ignored, cmp.Diff(expected, actual))
			}
		}
	}
}
