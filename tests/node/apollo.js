// Says which first queries are still in the cache after a second, with and without the manual's policies.
import { ApolloClient, HttpLink, InMemoryCache, gql } from "@apollo/client";
import { buildSchema, getNamedType, getNullableType, isListType, isObjectType } from "graphql";

import { client, typePolicies } from "./manual.js";

const { KERNELGRAPH_URL: server, RUN: run } = process.env;
const schema = buildSchema(await (await fetch(`${server}/schema.graphql`)).text());
const ofRun = (fields) => `{ run(id: "${run}") { id ${fields} } }`;
const PAIRS = [
  [ofRun("primaryMeasurement { $ }"), "value", "unit"],
  [ofRun("measurements { $ }"), "value", "unit"],
  [ofRun("environment { id hardware { $ } }"), "vendor", "product"],
  [ofRun("comparisonGroup { id leaderboard { $ } }"), "nodes { id }", "totalCount"],
  [ofRun("comparisonGroup { id leaderboard { edges { $ } } }"), "rank", "tied"],
  ["{ gpus { $ } }", "product", "runCount"],
];

async function queriesKept(client) {
  const kept = [];
  for (const [text, ...fields] of PAIRS) {
    const [first, second] = fields.map((each) => gql(text.replace("$", each)));
    const { data } = await client.query({ query: first });
    await client.query({ query: second });
    kept.push(JSON.stringify(client.readQuery({ query: first })) === JSON.stringify(data));
  }
  return kept;
}

// No small database fills every type, so this writes made-up values straight to the cache.
function fieldsKept(policies) {
  const kept = {};
  for (const parent of Object.values(schema.getTypeMap()).filter(isObjectType)) {
    for (const { name, type } of Object.values(parent.getFields())) {
      const inner = getNamedType(type);
      if (parent.name.startsWith("__") || !isObjectType(inner) || inner.getFields().id) continue;
      const cache = new InMemoryCache({ typePolicies: policies });
      const [first] = ["one", "other"].map((leaf) => {
        const value = { __typename: inner.name, [leaf]: 1 };
        const data = { __typename: parent.name, [name]: isListType(getNullableType(type)) ? [value] : value };
        const fragment = gql(`fragment ${parent}_${name}_${leaf} on ${parent} { ${name} { ${leaf} } }`);
        cache.writeFragment({ id: "parent", fragment, data });
        return fragment;
      });
      kept[`${parent}.${name}`] = cache.readFragment({ id: "parent", fragment: first }) !== null;
    }
  }
  return kept;
}

const plain = new ApolloClient({ link: new HttpLink({ uri: `${server}/graphql` }), cache: new InMemoryCache() });
console.log(
  JSON.stringify({
    plain: { queries: await queriesKept(plain), fields: fieldsKept({}) },
    manual: { queries: await queriesKept(client), fields: fieldsKept(typePolicies) },
  }),
);
