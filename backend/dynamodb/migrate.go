package dynamodb

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

// Creating a table takes some seconds.
const pollInterval = 250 * time.Millisecond

// Migrate creates the table if it is missing, billed on demand. It waits until
// the table is ready, or ctx ends, and then turns on TTL. Many instances can run
// it at once. A table with another key, or TTL on another attribute, is an error.
func (b *Backend) Migrate(ctx context.Context) error {
	s := b.store
	err := s.ensureTable(ctx)
	if err == nil {
		err = s.ensureTTL(ctx)
	}
	if err != nil {
		return fmt.Errorf("dynamodb: migrate table %q: %w", s.table, err)
	}
	return nil
}

func (s *store) ensureTable(ctx context.Context) error {
	for created := false; ; {
		out, err := s.client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &s.table})
		switch missing := is[*types.ResourceNotFoundException](err); {
		case missing && !created:
			if err := s.createTable(ctx); err != nil {
				return err
			}
			created = true
			continue
		case missing: // a new table can take a moment to show
		case err != nil:
			return err
		case out.Table.TableStatus != types.TableStatusCreating:
			return checkKey(out.Table)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (s *store) createTable(ctx context.Context) error {
	_, err := s.client.CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName:            &s.table,
		BillingMode:          types.BillingModePayPerRequest,
		KeySchema:            []types.KeySchemaElement{{AttributeName: new(keyName), KeyType: types.KeyTypeHash}},
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new(keyName), AttributeType: types.ScalarAttributeTypeS}},
	})
	if is[*types.ResourceInUseException](err) { // another instance was first
		return nil
	}
	return err
}

func checkKey(t *types.TableDescription) error {
	ok := len(t.KeySchema) == 1 && aws.ToString(t.KeySchema[0].AttributeName) == keyName
	for _, a := range t.AttributeDefinitions {
		ok = ok && (aws.ToString(a.AttributeName) != keyName || a.AttributeType == types.ScalarAttributeTypeS)
	}
	if !ok {
		return fmt.Errorf("its primary key must be the string %q alone", keyName)
	}
	return nil
}

func (s *store) ensureTTL(ctx context.Context) error {
	if on, err := s.hasTTL(ctx); on || err != nil {
		return err
	}
	_, err := s.client.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName:               &s.table,
		TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: new(expiresName), Enabled: new(true)},
	})
	if err != nil { // as it is if another instance was first
		if on, _ := s.hasTTL(ctx); on {
			return nil
		}
	}
	return err
}

func (s *store) hasTTL(ctx context.Context) (bool, error) {
	out, err := s.client.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &s.table})
	if err != nil {
		return false, err
	}
	ttl := out.TimeToLiveDescription
	if ttl == nil || ttl.TimeToLiveStatus != types.TimeToLiveStatusEnabled && ttl.TimeToLiveStatus != types.TimeToLiveStatusEnabling {
		return false, nil
	}
	if name := aws.ToString(ttl.AttributeName); name != expiresName {
		return false, fmt.Errorf("its TTL is on the attribute %q, and must be on %q", name, expiresName)
	}
	return true, nil
}
