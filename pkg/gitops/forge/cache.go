package forge

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"sync"
)

// maxCached bounds the answers that are kept. A page of GitHub's pull requests can have 2 MiB.
const maxCached = 16 << 20

// etagTransport asks for a page again with its ETag, and gives the kept copy if it is unchanged. GitHub does not count
// such a request against the hourly limit. An HTTP cache would not do: it would also honour max-age, and so answer
// with a list from before ownerfix's own last write.
type etagTransport struct {
	next http.RoundTripper

	mu    sync.Mutex
	pages map[string]cachedPage
	size  int
}

type cachedPage struct {
	header http.Header
	body   []byte
}

func (c *etagTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return c.next.RoundTrip(request)
	}
	url := request.URL.String()
	c.mu.Lock()
	page, isKept := c.pages[url]
	c.mu.Unlock()
	if isKept {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", page.header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case isKept && response.StatusCode == http.StatusNotModified:
		_ = response.Body.Close() // it is empty
		header := page.header.Clone()
		maps.Copy(header, response.Header)
		response.StatusCode, response.Status, response.Header = http.StatusOK, "200 OK", header
	case response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "":
		defer response.Body.Close()
		page.header = response.Header.Clone()
		if page.body, err = io.ReadAll(http.MaxBytesReader(nil, response.Body, maxCached)); err != nil {
			return nil, transportFailure(request, err)
		}
		c.keep(url, page)
	default:
		return response, nil
	}
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(page.body)), int64(len(page.body))
	return response, nil
}

// keep starts afresh when the pages outgrow their bound, which also drops those that are no longer asked for.
func (c *etagTransport) keep(url string, page cachedPage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size += len(page.body) - len(c.pages[url].body); c.size > maxCached || c.pages == nil {
		c.pages, c.size = map[string]cachedPage{}, len(page.body)
	}
	c.pages[url] = page
}
