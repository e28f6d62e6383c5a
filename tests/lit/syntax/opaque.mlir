// RUN: minimlir-opt %s --allow-unregistered-dialect | filecheck %s
// RUN: minimlir-opt %s --allow-unregistered-dialect --mlir-print-local-scope | filecheck %s --check-prefix=LOCAL

// What the text of a dialect's attribute or type refers to stays defined.

// CHECK-DAG: #[[DOMAIN:.*]] = #llvm.alias_scope_domain<id = distinct[[ID:.[0-9].]]<>>
// CHECK-DAG: #[[SCOPE:.*]] = #llvm.alias_scope<id = distinct{{.[0-9].}}<>, domain = #[[DOMAIN]]>
// CHECK-DAG: #map = affine_map<(d0) -> (d0 + 1)>
#domain = #llvm.alias_scope_domain<id = distinct[7]<>>
#scope = #llvm.alias_scope<id = distinct[0]<>, domain = #domain>
#root = #llvm.tbaa_root<id = "#root">
#float = #llvm.tbaa_type_desc<id = "float", members = {<#root, 0>}>
#tag = #llvm.tbaa_tag<base_type = #float, access_type = #float, offset = 0>
#unroll = #llvm.loop_unroll<disable = true>
#next = affine_map<(i) -> (i + 1)>
#here = loc("here":1:2)
!row = tensor<4xf32>
#file = #llvm.di_file<"a.c" in "/">
#function = #llvm.di_subprogram<scope = #file, name = "f", file = #file>

// CHECK: @metadata() attributes {a.id = distinct[[ID]]<>, a.loop = #llvm.loop_annotation<unroll = #llvm.loop_unroll<disable = true>>, a.scope = #[[SCOPE]], a.tag = #tbaa_tag}
// LOCAL: a.tag = #llvm.tbaa_tag<base_type = #llvm.tbaa_type_desc<id = "float", members = {<#llvm.tbaa_root<id = "#root">, 0>}>,
func.func private @metadata() attributes {
  a.id = distinct[7]<>, a.loop = #llvm.loop_annotation<unroll = #unroll>, a.scope = #scope, a.tag = #tag
} loc(fused<#function>[#here])

// CHECK: @unknown(!a.list<tensor<4xf32>, #map>, tensor<4xf32, #a.order<#map, #undefined>>)
// CHECK-SAME: a.data = #a.weights<dense_resource<blob> : tensor<1xi8>>
// LOCAL: a.place = #a.at<loc("here":1:2)>
func.func private @unknown(!a.list<!row, #next>, tensor<4xf32, #a.order<#next, #undefined>>) attributes {
  a.data = #a.weights<dense_resource<blob> : tensor<1xi8>>, a.place = #a.at<loc(#here)>
}

// CHECK: blob: "0x010000002A"
{-# dialect_resources: { builtin: { blob: "0x010000002A" } } #-}
