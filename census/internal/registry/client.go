package registry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-resty/resty/v2"
	"golang.org/x/time/rate"
)

const (
	maxReply        = 64 << 20
	defaultPatience = 45 * time.Second
)

var errNotFound = errors.New("404 Not Found")

// client makes paced GET requests, and repeats those that fail in a way that may pass.
type client struct {
	http     *resty.Client
	pace     *rate.Limiter
	patience time.Duration
	log      *slog.Logger
}

// reply is the body of a 200 answer, and the registry's clock if it gave one.
type reply struct {
	body string
	date time.Time
}

// passing marks a failure that is worth another try, not sooner than wait.
type passing struct {
	error
	wait time.Duration
}

// BaseURL checks a registry's address and strips it of the list endpoint's own path.
func BaseURL(address string) (*url.URL, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("the registry's address must begin with http:// or https://")
	}
	base.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/servers"), "/v0.1")
	base.RawPath, base.RawQuery, base.Fragment = "", "", ""
	return base, nil
}

func newClient(base *url.URL, o CrawlOptions) *client {
	c := &client{pace: rate.NewLimiter(rate.Inf, 1), patience: o.Patience, log: o.Log}
	if o.PerMinute > 0 {
		c.pace.SetLimit(rate.Limit(o.PerMinute) / 60)
	}
	if c.patience == 0 {
		c.patience = defaultPatience
	}
	c.http = resty.New().SetBaseURL(base.String()+"/v0.1").SetDoNotParseResponse(true).
		SetHeader("Accept", "application/json").SetHeader("User-Agent", o.UserAgent)
	return c
}

// get gives up once the client's patience has run out, however the time went.
func (c *client) get(ctx context.Context, path string, query url.Values) (reply, error) {
	if err := c.pace.Wait(ctx); err != nil {
		return reply{}, err
	}
	deadline := time.Now().Add(c.patience)
	backoff := c.patience / 180
	for tries := 1; ; tries++ {
		answer, err := c.try(ctx, min(c.patience/3, time.Until(deadline)), path, query)
		var failure passing
		if !errors.As(err, &failure) || ctx.Err() != nil {
			return answer, err
		}
		wait := max(backoff+rand.N(backoff/4+1), failure.wait)
		if time.Until(deadline) < wait+c.patience/15 {
			return reply{}, fmt.Errorf("gave up after %d tries: %w", tries, failure.error)
		}
		c.log.Warn("the registry failed, trying again", "error", failure.error, "wait", wait.Round(time.Millisecond))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
		if err := c.pace.Wait(ctx); err != nil {
			return reply{}, err
		}
		backoff *= 2
	}
}

func (c *client) try(ctx context.Context, limit time.Duration, path string, query url.Values) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := c.http.R().SetContext(ctx).SetQueryParamsFromValues(query).Get(path)
	if err != nil {
		return reply{}, passing{error: err}
	}
	defer response.RawBody().Close()
	switch code := response.StatusCode(); {
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500:
		return reply{}, passing{fmt.Errorf("the registry answered %s", response.Status()), retryAfter(response.Header())}
	case code == http.StatusNotFound:
		return reply{}, fmt.Errorf("the registry answered %w", errNotFound)
	case code != http.StatusOK:
		return reply{}, fmt.Errorf("the registry answered %s", response.Status())
	}
	var body strings.Builder
	body.Grow(int(min(max(response.RawResponse.ContentLength, 128<<10), maxReply)))
	if _, err := io.Copy(&body, io.LimitReader(response.RawBody(), maxReply+1)); err != nil {
		return reply{}, passing{error: fmt.Errorf("the reply was cut short: %w", err)}
	}
	text := strings.TrimSpace(body.String())
	switch {
	case body.Len() > maxReply:
		return reply{}, fmt.Errorf("the reply is larger than %d MiB", maxReply>>20)
	case text != "" && text[0] != '{':
		return reply{}, errors.New("the reply is not the registry's list envelope: it is no JSON object")
	case !validJSON(text):
		return reply{}, passing{error: errors.New("the reply was cut short, or is not JSON")}
	}
	date, _ := http.ParseTime(response.Header().Get("Date")) // the zero time stands for none
	return reply{text, date}, nil
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
