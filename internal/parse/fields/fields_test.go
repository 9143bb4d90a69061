package fields

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzObjectsAgreeWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"a":1}`, `{ "a" : [1, {"b":"]"}] , "c":null }`, `{"a":"x\\","b":"\"\/\u00e9\ud83d\ude00"}`,
		`{"a":{"b":{}},"c":true}`, `{"a":"cut`, `{"a":}`, `{"a":["x","y\n"]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		list, n := AppendObject(nil, text)
		AppendPairs(nil, text)
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || text[0] != '{' || !utf8.ValidString(text) {
			return
		}
		if n != len(strings.TrimSpace(text)) {
			t.Fatalf("length %d", n)
		}
		got := map[string]json.RawMessage{}
		for _, field := range list {
			got[Field{Raw: `"` + field.Key + `"`}.Text()] = json.RawMessage(field.Raw)
			var s string
			if json.Unmarshal([]byte(field.Raw), &s) == nil && s != field.Text() {
				t.Errorf("%s is %q, want %q", field.Raw, field.Text(), s)
			}
			var elements []json.RawMessage
			if json.Unmarshal([]byte(field.Raw), &elements) == nil && len(elements) != len(Elements(field.Raw)) {
				t.Errorf("%s has the elements %q", field.Raw, Elements(field.Raw))
			}
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestACutObjectKeepsItsFirstMembers(t *testing.T) {
	const whole = `{"a":"x","b":{"c":[1,2]},"d":3}`
	for cut := len(`{"a":"x",`); cut < len(whole); cut++ {
		if list, n := AppendObject(nil, whole[:cut]); n != -1 || list.Text("a") != "x" {
			t.Errorf("%s gives %q and %d", whole[:cut], list, n)
		}
	}
}

func TestPairs(t *testing.T) {
	got := AppendPairs(nil, ` verb="GET" agent="a \"b\" resp=500" n=1 pod={"name":"a b"} none= resp=200 and more=1`)
	want := List{
		{"verb", `"GET"`}, {"agent", `"a \"b\" resp=500"`}, {"n", "1"}, {"pod", `{"name":"a b"}`}, {"none", ""},
		{"resp", "200"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}
