//! The `#[multiversioned]` attribute. Use it through `isokern-host`, which documents it.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, GenericParam, ItemFn, parse_macro_input, parse_quote};

/// What `InstructionSet::Avx2` stands for. `isokern_host::simd` detects the same features.
const AVX2: &str = "avx2,bmi1,bmi2,f16c,lzcnt,popcnt";

/// What `InstructionSet::Avx512` adds: the extensions that every server has had since Skylake.
const AVX512: &str = "avx512f,avx512bw,avx512dq,avx512vl";

/// Nests a copy of a function for each instruction set inside one that calls the chosen copy.
#[proc_macro_attribute]
pub fn multiversioned(_arguments: TokenStream, function: TokenStream) -> TokenStream {
    let ItemFn {
        attrs,
        vis,
        sig,
        block,
        ..
    } = parse_macro_input!(function as ItemFn);

    let [avx512, avx2, baseline] = ["avx512", "avx2", "baseline"].map(|name| {
        let mut copy = sig.clone();
        copy.ident = format_ident!("{name}");
        let name = &copy.ident;
        quote! {
            #copy {
                #[allow(unused_macros)]
                macro_rules! per_instruction_set {
                    (avx512 => $avx512:expr, avx2 => $avx2:expr, baseline => $baseline:expr $(,)?) => {
                        $#name
                    };
                }
                #block
            }
        }
    });

    // The outer function only forwards its arguments, so each needs a name in place of its pattern.
    let mut outer = sig.clone();
    let mut arguments = Vec::new();
    for (index, input) in outer.inputs.iter_mut().enumerate() {
        let FnArg::Typed(input) = input else {
            let error = syn::Error::new_spanned(input, "a method cannot be multiversioned");
            return error.into_compile_error().into();
        };
        let name = format_ident!("argument_{index}");
        *input.pat = parse_quote!(#name);
        arguments.push(name);
    }
    let generics = sig.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    let call = quote!(::<#(#generics),*>(#(#arguments),*));

    let avx512_features = format!("{AVX2},{AVX512}");
    quote! {
        #(#attrs)*
        #vis #outer {
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = #avx512_features)]
            #avx512

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = #AVX2)]
            #avx2

            #[inline(never)]
            #baseline

            // Sound because `current` names only a set that this processor has.
            unsafe {
                match ::isokern_host::simd::InstructionSet::current() {
                    #[cfg(target_arch = "x86_64")]
                    ::isokern_host::simd::InstructionSet::Avx512 => avx512 #call,
                    #[cfg(target_arch = "x86_64")]
                    ::isokern_host::simd::InstructionSet::Avx2 => avx2 #call,
                    _ => baseline #call,
                }
            }
        }
    }
    .into()
}
