package snapshotio

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kube-rescheduler.dev/rescheduler/cmd/kubectl-rescheduler/internal/snapshot"
)

var (
	// lenient takes what an API server does.
	lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		json.WithUnmarshalers(json.UnmarshalFunc(decodeQuantity)))
	strict = json.JoinOptions(lenient, jsontext.AllowDuplicateNames(false), json.RejectUnknownMembers(true))
)

// decodeTyped also describes the first field that it had to ignore, if any.
func decodeTyped(raw jsontext.Value, kind *snapshot.Kind) (obj snapshot.Object, ignored string, err error) {
	obj = kind.New()
	err = json.Unmarshal(raw, obj, strict)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		ignored = fmt.Sprintf("unknown field %q", toFieldPath(semantic.JSONPointer))
	} else if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		ignored = fmt.Sprintf("an earlier value of %q", toFieldPath(syntactic.JSONPointer))
	}
	if ignored != "" {
		obj = kind.New()
		err = json.Unmarshal(raw, obj, lenient)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := semantic.Err
		if cause == nil || errors.Is(cause, strconv.ErrSyntax) {
			cause = fmt.Errorf("expected a value of type %v", semantic.GoType)
		}
		err = fmt.Errorf("%s: %w", toFieldPath(semantic.JSONPointer), cause)
	}
	return obj, ignored, err
}

func toFieldPath(pointer jsontext.Pointer) (path *field.Path) {
	for token := range pointer.Tokens() {
		if index, err := strconv.Atoi(token); err == nil {
			path = path.Index(index)
		} else {
			path = path.Child(token)
		}
	}
	return path
}

// excessiveExponent would take Kubernetes minutes to round.
var excessiveExponent = regexp.MustCompile(`[eE][-+]?[0-9]{5}`)

func decodeQuantity(text []byte, quantity *resource.Quantity) error {
	if len(text) >= len("1e10000") && excessiveExponent.Match(text) || quantity.UnmarshalJSON(text) != nil {
		return fmt.Errorf("%.64s is not a quantity such as 500m, 2 or 4Gi", text)
	}
	return nil
}
