package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/hfilekit/hfilekit/internal/cluster/hbasepb"
	"github.com/hfilekit/hfilekit/internal/cluster/rpc"
	"github.com/hfilekit/hfilekit/internal/cluster/schema"

	"github.com/tsuna/gohbase/pb"
)

// ErrFilesHidden means that a bulk load was refused before it began. With hbase.quota.enabled
// a server looks up each file's size as its own user, even where no quota is set.
var ErrFilesHidden = errors.New("quotas are on, and HBase's own user cannot see the staged files")

// BulkFile is an HFile for the server to load.
type BulkFile struct {
	Family string
	URL    string // as Hadoop's Path takes it
}

// BulkLoad is one request to load files into one region.
type BulkLoad struct {
	Token       string     // from PrepareBulkLoad
	Files       []BulkFile // all on one file system
	NoReplicate bool
}

// PrepareBulkLoad has HBase make a staging folder, and returns its URL, which is the load's token.
func (c *Client) PrepareBulkLoad(ctx context.Context, table schema.TableName) (token string, err error) {
	// A lost reply leaves behind at worst an empty folder, which no request names.
	err = c.onChosenRegion(ctx, table, Regions.firstUsable, repeatable, func(region *Region) error {
		request := &hbasepb.PrepareBulkLoadRequest{TableName: nameProto(table), Region: region.specifier()}
		var response hbasepb.PrepareBulkLoadResponse
		if _, err := c.call(ctx, region.endpoint(), "PrepareBulkLoad", request, &response); err != nil {
			return err
		}
		token = response.GetBulkToken()
		if token == "" {
			return unreadable("PrepareBulkLoad", region.Server, errors.New("it has no token"))
		}
		return nil
	})
	if err != nil {
		return "", fmt.Errorf("preparing a bulk load: %w", changedNothing(err))
	}
	return token, nil
}

// BulkLoadHFiles sends one request, once, and waits up to hbase.client.operation.timeout.
// Where loaded is false without an error, only the server's log has the reason.
func (c *Client) BulkLoadHFiles(ctx context.Context, region *Region, load BulkLoad) (loaded bool, err error) {
	request := &hbasepb.BulkLoadHFileRequest{
		Region: region.specifier(), BulkToken: &load.Token, Replicate: new(!load.NoReplicate),
		// The sequence id lets the load beat earlier writes of the same timestamp.
		AssignSeqNum: new(true),
	}
	for _, file := range load.Files {
		path := &hbasepb.BulkLoadHFileRequest_FamilyPath{Family: []byte(file.Family), Path: &file.URL}
		request.FamilyPath = append(request.FamilyPath, path)
	}
	if request.FsToken, err = c.delegationToken(ctx, load.Files); err != nil {
		return false, err
	}
	var response pb.BulkLoadHFileResponse
	_, err = c.callWithin(ctx, c.longTimeout, region.endpoint(), "BulkLoadHFile", request, &response)
	// The server has no exception class for this (HBase: AbstractViolationPolicyEnforcement.getFileSize).
	if rpc.Threw(err, "SpaceLimitingException") && strings.Contains(err.Error(), "not verify length of file") {
		return false, fmt.Errorf("%w: %w", ErrFilesHidden, err)
	}
	return err == nil && response.GetLoaded(), err
}

// HasBulkLoadedFile asks once whether a family of a region still has any file that a bulk load gave it, and that no
// compaction has rewritten. HBase puts the load's sequence id into the name of such a file (HRegionFileSystem).
func (c *Client) HasBulkLoadedFile(ctx context.Context, region *Region, family string) (bool, error) {
	const familyField, fileField = 2, 1 // GetStoreFileRequest and its response (HBase: Admin.proto)
	request := rpc.Request{Method: "GetStoreFile", Message: regionField(region.Name).WithString(familyField, family)}
	reply, err := c.send(ctx, endpoint{region.Server, rpc.Admin}, request)
	for file := range message(reply.Message).All(fileField) {
		if strings.Contains(path.Base(string(file)), "_SeqId_") {
			return true, nil
		}
	}
	return false, changedNothing(err)
}

// CleanupBulkLoad has HBase delete the staging folder, with any file that was
// moved there and never loaded.
func (c *Client) CleanupBulkLoad(ctx context.Context, table schema.TableName, token string) error {
	return c.onChosenRegion(ctx, table, Regions.firstUsable, Transient, func(region *Region) error {
		request := &hbasepb.CleanupBulkLoadRequest{BulkToken: &token, Region: region.specifier()}
		_, err := c.call(ctx, region.endpoint(), "CleanupBulkLoad", request, &pb.EmptyMsg{})
		return err
	})
}
