package dynamodb

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/weir/weir/backend"
	"github.com/weir/weir/backend/txn"
	"github.com/weir/weir/clock"
)

// store is the [txn.Store]. It reads, and then writes if nothing has changed since.
type store struct {
	client *dynamodb.Client
	table  string
	clock  clock.Clock
}

func (s *store) Update(ctx context.Context, keys []string, change txn.Change) error {
	items, err := s.read(ctx, keys)
	if err != nil {
		return s.explain(err)
	}
	err = s.write(ctx, keys, items, s.decide(items, change))

	// A lost race brings back the winner's item, which is good for one more try at
	// once. After a pause it would be stale, so later tries start with a read.
	if refresh(items, err) {
		writes := s.decide(items, change)
		if len(writes) == 0 && len(keys) > 1 {
			return backend.ErrContention // items from two moments, and no write to check them
		}
		err = s.write(ctx, keys, items, writes)
	}
	return s.explain(err)
}

func (s *store) decide(items []item, change txn.Change) []txn.Write {
	values := make([][]byte, len(items))
	for i, it := range items {
		values[i] = state(it)
	}
	return change(s.clock.Now(), values)
}

// read returns the keys' items as they were at one moment.
func (s *store) read(ctx context.Context, keys []string) ([]item, error) {
	if len(keys) == 1 {
		out, err := s.client.GetItem(ctx, &dynamodb.GetItemInput{
			TableName: &s.table, Key: primaryKey(keys[0]), ConsistentRead: new(true),
		})
		if err != nil {
			return nil, err
		}
		return []item{out.Item}, nil
	}

	gets := make([]types.TransactGetItem, len(keys))
	for i, key := range keys {
		gets[i].Get = &types.Get{TableName: &s.table, Key: primaryKey(key)}
	}
	out, err := s.client.TransactGetItems(ctx, &dynamodb.TransactGetItemsInput{TransactItems: gets})
	if err != nil {
		return nil, err
	}
	items := make([]item, len(out.Responses))
	for i, r := range out.Responses {
		items[i] = r.Item
	}
	return items, nil
}

const allOld = types.ReturnValuesOnConditionCheckFailureAllOld

// write makes the writes if every one of items is still what is stored.
func (s *store) write(ctx context.Context, keys []string, items []item, writes []txn.Write) (err error) {
	if len(writes) == 0 {
		return nil
	}
	actions := make([]types.TransactWriteItem, len(keys))
	for i, key := range keys {
		var w *txn.Write
		if len(writes) > 0 && writes[0].Key == key {
			w, writes = &writes[0], writes[1:]
		}
		actions[i] = s.action(key, items[i], w)
	}

	// A transaction costs double, so one key goes without.
	switch u, d := actions[0].Update, actions[0].Delete; {
	case len(actions) > 1:
		_, err = s.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: actions}, sendOnce)
	case u != nil:
		_, err = s.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
			TableName: u.TableName, Key: u.Key, UpdateExpression: u.UpdateExpression,
			ConditionExpression: u.ConditionExpression, ReturnValuesOnConditionCheckFailure: allOld,
			ExpressionAttributeNames: u.ExpressionAttributeNames, ExpressionAttributeValues: u.ExpressionAttributeValues,
		}, sendOnce)
	default:
		_, err = s.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: d.TableName, Key: d.Key,
			ConditionExpression: d.ConditionExpression, ReturnValuesOnConditionCheckFailure: allOld,
			ExpressionAttributeNames: d.ExpressionAttributeNames, ExpressionAttributeValues: d.ExpressionAttributeValues,
		}, sendOnce)
	}
	return err
}

// action returns w as part of a transaction. With no w, it only checks the key.
func (s *store) action(key string, old item, w *txn.Write) (a types.TransactWriteItem) {
	switch e := unchanged(old); {
	case w == nil:
		a.ConditionCheck = &types.ConditionCheck{
			TableName: &s.table, Key: primaryKey(key), ReturnValuesOnConditionCheckFailure: allOld,
			ConditionExpression: e.condition, ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
		}
	case w.Value == nil:
		a.Delete = &types.Delete{
			TableName: &s.table, Key: primaryKey(key), ReturnValuesOnConditionCheckFailure: allOld,
			ConditionExpression: e.condition, ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
		}
	default:
		e = replacing(old, *w)
		a.Update = &types.Update{
			TableName: &s.table, Key: primaryKey(key), ReturnValuesOnConditionCheckFailure: allOld, UpdateExpression: e.update,
			ConditionExpression: e.condition, ExpressionAttributeNames: e.names, ExpressionAttributeValues: e.values,
		}
	}
	return a
}

// sendOnce turns off the SDK's retries. A write whose reply was lost would fail
// its condition the second time, pass for a lost race, and be charged again.
func sendOnce(o *dynamodb.Options) { o.Retryer = aws.NopRetryer{} }

// refresh puts into items those that err brought back, and reports whether there were any.
func refresh(items []item, err error) (found bool) {
	if e, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok && len(e.Item) > 0 {
		items[0] = e.Item
		return true
	}
	if e, ok := errors.AsType[*types.TransactionCanceledException](err); ok && len(e.CancellationReasons) == len(items) {
		for i, reason := range e.CancellationReasons {
			if len(reason.Item) > 0 {
				items[i], found = reason.Item, true
			}
		}
	}
	return found
}

func (s *store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case lostRace(err):
		return fmt.Errorf("%w: %w", backend.ErrContention, err)
	case is[*types.ResourceNotFoundException](err):
		return fmt.Errorf("dynamodb: table %q is missing: call Migrate: %w", s.table, err)
	default:
		return fmt.Errorf("dynamodb: table %q: %w", s.table, err)
	}
}

// lostRace reports whether another writer is why nothing was written.
func lostRace(err error) bool {
	if e, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range e.CancellationReasons {
			if code := aws.ToString(reason.Code); code == "ConditionalCheckFailed" || code == "TransactionConflict" {
				return true
			}
		}
	}
	return is[*types.ConditionalCheckFailedException](err) || is[*types.TransactionConflictException](err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
