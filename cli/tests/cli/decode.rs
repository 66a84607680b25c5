//! `isokern decode`

use std::fs;

use isokern::ndarray::array;

use crate::{Folder, device_names, sample, sample_json, sha256};

#[test]
fn detector_files_give_their_hashes_on_each_device() {
    let Some(expected) = sample_json("cbf/expected.json") else {
        return;
    };
    let folder = Folder::new();
    for name in [
        "pilatus6m_run2.cbf.gz",
        "bruker_photon_2022_omega.cbf",
        "dls_i19_lcyst_0001.cbf",
        "cbflib_delta_min_7byte.cbf",
        "cbflib_none.cbf",
    ] {
        let entry = expected
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["file"] == name)
            .unwrap();
        let path = sample(&format!("cbf/{name}")).unwrap();
        for device in device_names() {
            folder.ok(&["decode", &path, "-o", "out.npy", "--device", device]);
            assert_eq!(
                entry["sha256"],
                sha256(&folder.load::<i32>("out.npy")),
                "{name} on {device}"
            );
        }
    }
}

#[test]
fn an_array_is_chosen_by_its_number() {
    let folder = Folder::new();
    let both = [
        folder.cbf("a.cbf", &array![[1]], ""),
        folder.cbf("b.cbf", &array![[2, 3]], ""),
    ];
    fs::write(folder.path("both.cbf"), both.concat()).unwrap();
    folder.ok(&["decode", "both.cbf", "-o", "out.npy", "--array", "1"]);
    assert_eq!(folder.load::<i32>("out.npy"), array![[2, 3]].into_dyn());
    folder.fails(
        &["decode", "both.cbf", "-o", "x.npy", "--array", "2"],
        "both.cbf: there is no array 2",
    );
    folder.fails(
        &["encode", "both.cbf", "-o", "x.cbf"],
        "both.cbf has 2 arrays",
    );
}

#[test]
fn a_damaged_file_is_named_with_its_fault() {
    let folder = Folder::new();
    let mut file = folder.cbf("in.cbf", &array![[1, 2, 3]], "");
    let data = file.iter().position(|&byte| byte == 0xd5).unwrap() + 1;
    fs::write(folder.path("cut.cbf"), &file[..data + 2]).unwrap();
    folder.fails(
        &["decode", "cut.cbf", "-o", "out.npy"],
        "cut.cbf: the file is cut short: it has 2 of its 3",
    );

    file[data] = 5;
    fs::write(folder.path("in.cbf"), file).unwrap();
    folder.fails(
        &["decode", "in.cbf", "-o", "out.npy"],
        "in.cbf: the data is corrupt: its MD5",
    );
    folder.ok(&["decode", "in.cbf", "-o", "out.npy", "--no-md5"]);
    assert_eq!(folder.load::<i32>("out.npy"), array![[5, 6, 7]].into_dyn());
}
