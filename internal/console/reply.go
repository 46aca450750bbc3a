package console

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"pillion/internal/outline"
)

const statsTimeout = 5 * time.Second

// send sends one request and shows its reply.
func (c *console) send(ctx context.Context, p *peer, action string, payload []byte) error {
	if !json.Valid(payload) {
		c.fail("What follows %s is not JSON.", action)
		return nil
	}
	c.sent++
	id := fmt.Sprintf("test-%d-%d", time.Now().UnixMilli(), c.sent)
	c.say("Sending %s as %s", action, id)
	reply, answered, err := p.exchange(ctx, message{ID: id, Action: action, Payload: payload}, replyTimeout)
	switch {
	case err != nil:
		c.fail("No reply came.")
	case !answered:
		c.fail("No reply came within %s.", replyTimeout)
	case !reply.OK:
		c.fail("FAILED: %s", outline.Quote(reply.Error))
	default:
		c.say("SUCCESS: %s", indented(c.savePicture(reply.Data)))
	}
	return err
}

func (c *console) showStats(ctx context.Context, p *peer) error {
	answer, answered, err := p.exchange(ctx, message{Type: "stats"}, statsTimeout)
	if answered {
		c.say("%s", indented(answer.Stats))
	} else {
		c.fail("The controller sent no statistics; only pillion's does.")
	}
	return err
}

// savePicture returns data with a file's name in place of its picture, if it has one.
func (c *console) savePicture(data json.RawMessage) json.RawMessage {
	var fields map[string]any
	_ = json.Unmarshal(data, &fields) // what is no object has no picture
	address, ok := fields["dataUrl"].(string)
	if !ok {
		return data
	}
	delete(fields, "dataUrl")
	if name, err := c.save(address); err != nil {
		c.fail("The picture was not saved: %v", err)
	} else {
		fields["savedAs"] = name
	}
	data, _ = json.Marshal(fields) // it came from JSON
	return data
}

func (c *console) save(address string) (name string, err error) {
	encoded, isPNG := strings.CutPrefix(address, "data:image/png;base64,")
	picture, err := base64.StdEncoding.DecodeString(encoded)
	if !isPNG || err != nil {
		return "", errors.New("dataUrl is not a PNG in base64")
	}
	file, err := os.CreateTemp(c.Dir, "screenshot-*.png")
	if err != nil {
		return "", err
	}
	_, err = file.Write(picture)
	return file.Name(), errors.Join(err, file.Close())
}

func indented(data json.RawMessage) string {
	// Unlike json.Indent, this also undoes needless escapes, such as that of ">".
	text, err := jsontext.AppendFormat(nil, data, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return "no data"
	}
	return string(text)
}

// harmless writes out the characters that drive a terminal or reorder its text. JSON leaves some of them bare.
func harmless(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
